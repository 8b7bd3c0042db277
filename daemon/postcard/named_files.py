"""Trying the files that a config names, before the processes that need them do."""

from collections.abc import Callable, Iterator
from functools import partial

from postcard.config import Config
from postcard.errors import InputError


def file_faults(config: Config) -> dict[str, str]:
    """By the key that names it, what is wrong with each file that cannot be used."""
    faults = {}
    for key, load in _loaders(config):
        try:
            load()
        except InputError as error:
            faults[key] = str(error)
        except OSError as error:
            faults[key] = f"{error.filename}: {error.strerror}; correct the path"
    return faults


def _loaders(config: Config) -> Iterator[tuple[str, Callable[[], object]]]:
    """Readers are imported only if they are needed, since some take a second to load."""
    from postcard.link.keys import load_key

    yield "link.key", partial(load_key, config.link.key)
    yield "link.contact_plan", config.link.schedule
    if config.model:
        from postcard.models.files import load_model

        yield "model", partial(load_model, config.model)
    for index, camera in enumerate(config.cameras):
        if camera.mask:
            from postcard.camera.mask import load_mask

            yield f"cameras[{index}].mask", partial(load_mask, camera.mask)
    if config.localiser:
        from postcard.map_file import read_map

        yield "localiser.map", partial(read_map, config.localiser.map)
