import math

from postcard.localisation.locating import locate
from postcard.map_file import read_map
from postcard.navigation.views import sight_parts
from postcard_ground.sim_map import write_rover_table
from postcard_sim.traverse import Drive, Simulation


def test_the_table_fits_the_simulators_world(tmp_path):
    drive = Drive(terrain="mountains", length_m=400)
    write_rover_table(drive, tmp_path / "site.map")
    simulation = Simulation(drive)
    found = locate(read_map(tmp_path / "site.map"), sight_parts([simulation.panorama(200)]))
    truth = simulation.track.x_m[200], simulation.track.y_m[200]
    assert found.status == "fix" and math.dist((found.best.x_m, found.best.y_m), truth) < 15
