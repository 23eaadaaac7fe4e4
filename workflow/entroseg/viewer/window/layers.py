"""napari's layers for one area of one image."""

from typing import Any, NamedTuple

import numpy as np
from napari.utils.colormaps import Colormap, DirectLabelColormap

from entroseg.classes.table import ClassTable
from entroseg.source import Window, whole
from entroseg.tiles import corner
from entroseg.viewer.teacher import Teacher

_BRUSHES_ACROSS, _LEAST_BRUSH = 100, 3
# Clear where the model is sure, so that the image shows through.
_DOUBT = Colormap([(1, 0, 1, 0), (1, 0, 1, 1)], name="doubt")
_RING, _CLOSE_ZOOM = 24, 3


class Area(NamedTuple):
    """What is read for the layers, off the window's thread."""

    image: str
    window: Window
    pixels: np.ndarray
    valid: np.ndarray | None
    overview: tuple[np.ndarray, int] | None

    @classmethod
    def read(cls, teacher: Teacher, image: str, window: Window, is_new: bool) -> "Area":
        canvas = teacher.canvas(image)
        has_overview = is_new and len(window) == 2 and window != whole(canvas.image.shape)
        overview = canvas.overview() if has_overview else None
        return cls(image, window, *canvas.source.read(window), overview)


class Layers:
    """One to three bands are in view. The others are hidden layers, up to a dozen."""

    def __init__(self, viewer: Any, teacher: Teacher, area: Area) -> None:
        self.viewer, self.area, header = viewer, area, teacher.canvas(area.image).image
        steps = np.array(header.spacing or [1.0] * len(header.shape))
        # In units of the finest step, since napari's zoom and brush suit pixels of about 1.
        self.scale, self.shape = steps / steps.min(), header.shape
        self._pictures = _pictures(area.pixels, header.band_labels, area.image)
        self._overviews, self._images = [], []
        for bands, options in self._pictures:
            options |= {"contrast_limits": _limits(area.pixels[bands], area.valid, options["rgb"])}
            if area.overview and options["visible"]:
                small, step = area.overview
                place = {"scale": self.scale * step, "translate": self.scale * (step - 1) / 2}
                named = options | {"name": f"{options['name']}, overview"}
                self._overviews.append(viewer.add_image(_shown(small, bands), **named, **place))
        place = {"scale": self.scale, "translate": self.scale * corner(area.window)}
        for at, (bands, options) in enumerate(self._pictures):
            blending = {} if at else {"blending": "translucent_no_depth"}  # It hides the overview.
            pixels = _shown(area.pixels, bands)
            self._images.append(viewer.add_image(pixels, **options | blending, **place))
        blank = np.zeros(area.pixels.shape[1:], np.uint8)
        self.labels = viewer.add_labels(blank, name="labels", opacity=0.4, **place)
        self.labels.editable = False
        doubt = {"colormap": _DOUBT, "contrast_limits": (0, 1), "visible": False}
        self.uncertainty = viewer.add_image(
            blank.astype("f4"), name="uncertainty", **doubt, **place
        )
        ring = {"face_color": "transparent", "border_color": "cyan", "size": _RING}
        self.ring = viewer.add_points(ndim=blank.ndim, name="paint here", scale=self.scale, **ring)
        marks = teacher.strokes(area.window, area.image)
        self.strokes = viewer.add_labels(marks, name="strokes", opacity=1.0, **place)
        self.strokes.brush_size = max(max(blank.shape) // _BRUSHES_ACROSS, _LEAST_BRUSH)
        if (depth := header.depth_axis) is not None:
            others = [
                axis for axis in range(viewer.dims.ndim) if axis != viewer.dims.ndim - 3 + depth
            ]
            viewer.dims.order = (viewer.dims.ndim - 3 + depth, *others)
        viewer.reset_view()
        self._slice_through(tuple((part.start + part.stop) // 2 for part in area.window))
        if area.overview:  # Only the area can be painted, so begin where it fills the screen.
            viewer.scene.camera.zoom *= max(self.shape) / max(blank.shape)

    @property
    def centre(self) -> tuple[float, ...]:
        """The pixel in the middle of the screen."""
        point = np.array(self.viewer.dims.point)
        shown = list(self.viewer.dims.displayed)
        point[shown] = self.viewer.scene.camera.center[-len(shown) :]
        return tuple((point[-len(self.scale) :] / self.scale).tolist())

    def point_at(self, pixel: tuple[int, ...]) -> None:
        camera, point = self.viewer.scene.camera, self._slice_through(pixel)
        camera.center = tuple(point[list(self.viewer.dims.displayed)])
        camera.zoom = max(camera.zoom, _CLOSE_ZOOM)
        self.ring.data, self.ring.selected_data = [pixel], set()

    def _slice_through(self, pixel: tuple[int, ...]) -> np.ndarray:
        point = np.array(self.viewer.dims.point)
        point[-len(pixel) :] = self.scale * pixel
        self.viewer.dims.point = tuple(point)
        return point

    def move(self, area: Area, marks: np.ndarray) -> None:
        """To another area of the same image, with the user's contrast and brush."""
        self.area = area
        for layer, (bands, _) in zip(self._images, self._pictures, strict=True):
            layer.data = _shown(area.pixels, bands)
        self.labels.data = np.zeros_like(marks)
        self.uncertainty.data = np.zeros(marks.shape, np.float32)
        self.strokes.data = marks
        for layer in (*self._images, self.labels, self.uncertainty, self.strokes):
            layer.translate = self.scale * corner(area.window)

    def colour(self, classes: ClassTable) -> None:
        colours: dict[Any, str] = {n: classes.colour(classes.lookup[n]) for n in classes.labels}
        for layer in (self.labels, self.strokes):
            layer.colormap = DirectLabelColormap(
                color_dict={None: "white", 0: "transparent", **colours}
            )

    def brush(self, label: int) -> None:
        self.viewer.layers.selection.active = self.strokes
        self.strokes.selected_label, self.strokes.mode = label, "paint"

    def remove(self) -> None:
        ours = self.strokes, self.ring, self.uncertainty, self.labels
        for layer in (*ours, *self._images, *self._overviews):
            if layer in self.viewer.layers:
                self.viewer.layers.remove(layer)


def _pictures(
    pixels: np.ndarray, labels: list[int | str], name: str
) -> list[tuple[list[int], dict[str, Any]]]:
    """The bands of each layer, and its options."""
    if len(pixels) == 1 or (len(pixels) == 3 and pixels.dtype == np.uint8):
        return [(list(range(len(pixels))), {"name": name, "rgb": len(pixels) > 1, "visible": True})]
    colours = ["green", "magenta"] if len(pixels) == 2 else ["blue", "green", "red"]
    pictures = []
    for at, band in enumerate(range(0, len(pixels), -(-len(pixels) // 12))):
        options = {"name": f"band {labels[band]}", "rgb": False, "visible": at < 3}
        colour = colours[at] if at < 3 else "gray"
        pictures.append(([band], options | {"colormap": colour, "blending": "additive"}))
    return pictures


def _shown(pixels: np.ndarray, bands: list[int]) -> np.ndarray:
    return np.moveaxis(pixels, 0, -1) if bands[1:] else pixels[bands[0]]


def _limits(pixels: np.ndarray, valid: np.ndarray | None, is_rgb: bool) -> tuple[float, float]:
    values = (pixels.ravel() if valid is None else pixels[:, valid].ravel())[::7]
    if is_rgb or not values.size:
        return 0, 255
    low, high = np.quantile(values.astype(float), [0.005, 0.995])
    return low, high if high > low else low + 1
