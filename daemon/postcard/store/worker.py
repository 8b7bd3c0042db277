"""A perception worker without its socket."""

import numpy as np
from msgspec.structs import replace

from postcard import imaging, ladder
from postcard.bus.client import printable
from postcard.bus.messages import Described
from postcard.camera.mask import load_mask
from postcard.config import Config
from postcard.errors import InputError
from postcard.models.files import load_model
from postcard.science.descriptor import Describer
from postcard.state import StateFolder
from postcard.store.frame_files import FrameFiles, image_of
from postcard.store.shelf import NO_MODEL, ModelShelf


class Worker:
    def __init__(self, config: Config, name: str) -> None:
        state = StateFolder(config.state_dir)
        self._config = config
        self._name = name
        self._files = FrameFiles(state.frames)
        self._shelf = ModelShelf(state)
        self._masks = {
            camera.name: load_mask(camera.mask) for camera in config.cameras if camera.mask
        }
        self._model_id = NO_MODEL
        self._describers: dict[str | None, Describer] = {}

    def warm_up(self) -> None:
        """Compile the kernels, so that no frame is blamed for the wait. Raises without a model."""
        active = self._shelf.active_id
        model = load_model(self._config.model) if active == NO_MODEL else self._shelf.load(active)
        pixels = np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8)
        Describer(model).describe(pixels)

    def describe(self, number: int, model_id: str) -> Described:
        identity = Described(worker=self._name, frame=number, model_id=model_id)
        try:
            frame = self._files.read(number)
            pixels = imaging.fewest_channels(imaging.decode(image_of(frame)))
        except InputError as error:
            return replace(identity, fault=printable(str(error)))
        description = self._describer(frame.camera, model_id).describe(imaging.grey(pixels))
        return replace(
            identity,
            descriptor=description.descriptor.tobytes(),
            quality=description.quality,
            size_bytes=len(ladder.encode(pixels, self._config.scheduler.ladder[0])),
        )

    def _describer(self, camera_name: str, model_id: str) -> Describer:
        if model_id != self._model_id:
            self._model_id, self._describers = model_id, {}
        camera = self._config.camera(camera_name)
        key = camera.name if camera else None
        if key not in self._describers:
            view = (camera.view if camera else None) or self._config.perception.view
            model = self._shelf.load(model_id)
            self._describers[key] = Describer(model, view, self._masks.get(camera_name))
        return self._describers[key]
