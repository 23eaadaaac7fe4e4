"""napari's layers for one area of one image."""

from typing import Any, NamedTuple

import numpy as np
from napari.utils.colormaps import Colormap, DirectLabelColormap

from entroseg.classes.table import ClassTable
from entroseg.figures.planes import Plane
from entroseg.source import Window, whole
from entroseg.tiles import corner
from entroseg.viewer.strokes import within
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
    """The image is one layer if it is grey or an ordinary colour picture, and else up to three."""

    def __init__(self, viewer: Any, teacher: Teacher, area: Area) -> None:
        self.viewer, self.area, header = viewer, area, teacher.canvas(area.image).image
        steps = np.array(header.spacing or [1.0] * len(header.shape))
        # In units of the finest step, since napari's zoom and brush suit pixels of about 1.
        self.scale, self.shape = steps / steps.min(), header.shape
        self._overview = area.overview[0] if area.overview else None
        pictures = _pictures(area.pixels, area.image)
        self.bands = [bands for bands, _ in pictures]
        """Of each of the image's layers."""
        self._overviews, self._images = [], []
        for bands, options in pictures:
            options |= {"contrast_limits": _limits(area.pixels[bands], area.valid)}
            if area.overview:
                small, step = area.overview
                place = {"scale": self.scale * step, "translate": self.scale * (step - 1) / 2}
                named = options | {"name": f"{options['name']}, overview"}
                self._overviews.append(viewer.add_image(_shown(small, bands), **named, **place))
        place = {"scale": self.scale, "translate": self.scale * corner(area.window)}
        for at, (bands, options) in enumerate(pictures):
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
        for layer in self._all:  # The panel could not do without one that a user deleted.
            layer.locked = True
        _turn_upright(viewer, teacher.canvas(area.image).plane, blank.ndim)
        viewer.reset_view()
        camera, middle = viewer.scene.camera, tuple((p.start + p.stop) // 2 for p in area.window)
        self._slice_through(middle)
        if area.overview:  # Only the area can be painted, so begin where it fills the screen.
            camera.zoom *= max(self.shape) / max(blank.shape)
            camera.center = tuple(self.scale * middle)

    @property
    def centre(self) -> tuple[float, ...]:
        """The pixel in the middle of the screen."""
        point = np.array(self.viewer.dims.point)
        shown = list(self.viewer.dims.displayed)
        point[shown] = self.viewer.scene.camera.center[-len(shown) :]
        return tuple((point[-len(self.scale) :] / self.scale).tolist())

    @property
    def on_screen(self) -> Window:
        """The part of the area that can be seen, of one pixel at least."""
        if self.viewer.dims.ndisplay == 3:
            return self.area.window
        ends = np.rint([self.centre - self._reach, self.centre + self._reach]).astype(int)
        first, last = ends.clip(*np.transpose([(p.start, p.stop - 1) for p in self.area.window]))
        return tuple(map(slice, first.tolist(), (last + 1).tolist()))

    @property
    def _reach(self) -> np.ndarray:
        """The pixels from the middle of the screen to its edge, along each axis."""
        reach = np.zeros(self.viewer.dims.ndim)
        reach[list(self.viewer.dims.displayed[-2:])] = np.divide(self.viewer.canvas.size, 2)
        return reach[-len(self.scale) :] / self.viewer.scene.camera.zoom / self.scale

    def show_labels(self, labels: np.ndarray | int, window: Window | None = None) -> None:
        """By default those of the whole area. 0 clears them."""
        data = self.labels.data.copy()
        data[within(window or self.area.window, corner(self.area.window))] = labels
        self.labels.data = data

    def show_band(self, at: int, band: int) -> None:
        """In one of the layers of an image that has several."""
        self.bands[at], limits = [band], _limits(self.area.pixels[[band]], self.area.valid)
        sources = (self._images, self.area.pixels), (self._overviews, self._overview)
        for layers, pixels in sources:
            if pixels is not None:
                layers[at].data = pixels[band]
                layers[at].contrast_limits_range = layers[at].contrast_limits = limits

    def point_at(self, pixel: tuple[int, ...]) -> None:
        """It is in the middle of the screen, unless that would leave much of the screen empty."""
        camera, point = self.viewer.scene.camera, self._slice_through(pixel)
        camera.zoom = max(camera.zoom, _CLOSE_ZOOM)
        inside = np.minimum((self._reach - _RING / 2).clip(0), np.divide(self.shape, 2))
        point[-len(pixel) :] = self.scale * np.clip(pixel, inside, self.shape - inside)
        camera.center = tuple(point[list(self.viewer.dims.displayed)])
        self.ring.data, self.ring.selected_data = [pixel], set()

    def _slice_through(self, pixel: tuple[int, ...]) -> np.ndarray:
        point = np.array(self.viewer.dims.point)
        point[-len(pixel) :] = self.scale * pixel
        self.viewer.dims.point = tuple(point)
        return point

    def move(self, area: Area, marks: np.ndarray) -> None:
        """To another area of the same image, with the user's contrast and brush."""
        self.area = area
        for layer, bands in zip(self._images, self.bands, strict=True):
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
        for layer in self._all:
            if layer in self.viewer.layers:
                self.viewer.layers.remove(layer)

    @property
    def _all(self) -> list[Any]:
        ours = self.strokes, self.ring, self.uncertainty, self.labels
        return [*ours, *self._images, *self._overviews]


def _turn_upright(viewer: Any, plane: Plane, axes: int) -> None:
    """As in the overview of a result, however a scan is stored."""
    first = viewer.dims.ndim - axes  # The user's own layers may have more axes.
    shown = [first + axis for axis in range(axes) if axis != plane.cut]
    hidden = [axis for axis in range(viewer.dims.ndim) if axis not in shown]
    viewer.dims.order = (*hidden, *(shown[::-1] if plane.transposed else shown))
    if plane.cut is not None:
        viewer.dims.set_axis_label(first + plane.cut, "slice")
    sides = "up" if -2 in plane.flips else "down", "left" if -1 in plane.flips else "right"
    viewer.scene.camera.orientation2d = sides


def _pictures(pixels: np.ndarray, name: str) -> list[tuple[list[int], dict[str, Any]]]:
    """The bands of each layer, and its options."""
    if len(pixels) == 1 or (len(pixels) == 3 and pixels.dtype == np.uint8):
        return [(list(range(len(pixels))), {"name": name, "rgb": len(pixels) > 1})]
    colours = {"green": 0, "magenta": 1} if len(pixels) == 2 else {"red": 2, "green": 1, "blue": 0}
    step = -(-len(pixels) // 12)  # The neighbours among very many bands look alike.
    return [
        ([at * step], {"name": colour, "rgb": False, "colormap": colour, "blending": "additive"})
        for colour, at in colours.items()
    ]


def _shown(pixels: np.ndarray, bands: list[int]) -> np.ndarray:
    return np.moveaxis(pixels, 0, -1) if bands[1:] else pixels[bands[0]]


def _limits(pixels: np.ndarray, valid: np.ndarray | None) -> tuple[float, float]:
    values = (pixels.ravel() if valid is None else pixels[:, valid].ravel())[::7]
    if len(pixels) > 1 or not values.size:
        return 0, 255
    low, high = np.quantile(values.astype(float), [0.005, 0.995])
    return low, high if high > low else low + 1
