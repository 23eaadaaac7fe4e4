"""A result's overview, as a file or in a notebook."""

import base64

from entroseg.classes.table import ClassTable
from entroseg.figures.overview import Overview, draw_overview
from entroseg.io.inputs import OpenedInputs
from entroseg.io.tables.writer import Columns
from entroseg.results.class_table import class_means
from entroseg.source import Source


def overview_of(
    inputs: OpenedInputs, labels: Source, legend: ClassTable, classes: Columns
) -> Overview:
    fractions = dict(zip(classes["label"], classes["fraction"], strict=True))
    spectra = class_means(classes)
    return draw_overview(inputs.image, inputs.source, labels, legend, fractions, spectra)


def overview_html(
    inputs: OpenedInputs, labels: Source, legend: ClassTable, classes: Columns
) -> str:
    import pandas as pd

    picture = overview_of(inputs, labels, legend, classes).png()
    address = "data:image/png;base64," + base64.b64encode(picture).decode()
    rows = pd.DataFrame(classes).to_html(
        index=False, float_format="{:.4g}".format, max_cols=14, na_rep=""
    )
    return f'<img alt="The image, its outlines and its labels" src="{address}">\n{rows}'
