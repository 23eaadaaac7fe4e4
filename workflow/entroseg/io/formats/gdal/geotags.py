"""A geometry in GeoTIFF's own tags, as GDAL writes them."""

import uuid
from collections.abc import Mapping
from xml.etree import ElementTree

import rasterio
from rasterio.io import MemoryFile

from entroseg.io.geometry import Geometry


def encode_geometry(geometry: Geometry) -> tuple[bytes, bytes]:
    """A GeoTIFF of one pixel with this geometry, and a .aux.xml for what GeoTIFF cannot hold."""
    profile = {"width": 1, "height": 1, "count": 1, "dtype": "uint8", "crs": geometry.crs}
    if geometry.transform is not None:
        profile["transform"] = geometry.transform
    elif geometry.gcps:
        profile |= {"gcps": geometry.gcps, "crs": geometry.crs or rasterio.CRS()}
    folder = uuid.uuid4().hex
    with (
        MemoryFile(dirname=folder, filename="a.tif") as tiff,
        MemoryFile(dirname=folder, filename="a.tif.aux.xml") as sidecar,
    ):
        with tiff.open(driver="GTiff", rpcs=geometry.rpcs, **profile) as dataset:
            if geometry.area_or_point:
                dataset.update_tags(AREA_OR_POINT=geometry.area_or_point)
        return bytes(tiff.getbuffer()), bytes(sidecar.getbuffer()) if len(sidecar) else b""


def with_names(sidecar: bytes, names: Mapping[int, str]) -> bytes:
    """The .aux.xml with the classes' names, from which a GIS makes its legend."""
    root = ElementTree.fromstring(sidecar or b"<PAMDataset/>")
    band = ElementTree.SubElement(root, "PAMRasterBand", band="1")
    categories = ElementTree.SubElement(band, "CategoryNames")
    for label in range(max(names) + 1):
        text = (names[label] or str(label)) if label in names else ""
        ElementTree.SubElement(categories, "Category").text = text
    return ElementTree.tostring(root, "utf-8")
