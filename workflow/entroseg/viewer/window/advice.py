"""What the panel tells a user to do next."""

from entroseg.viewer.teacher import Teacher


def advice(teacher: Teacher) -> str:
    painted, rows = teacher.painted, teacher.classes.rows
    unpainted = [row.name or str(row.label) for row in rows if row.label not in painted]
    if not painted and _may_be_one_image(teacher):
        return (
            f"Paint where a label is wrong. If these {len(teacher.images)} files are the bands or "
            "slices of one image, start again with --stack-folders and a new folder."
        )
    if teacher.from_scratch and unpainted:
        return f"Left out until they are painted: {', '.join(unpainted)}."
    if teacher.from_scratch:
        return "Paint where a label is wrong. Ctrl+Z undoes a stroke."
    if unpainted:
        return "Where a label is wrong, click the right class and paint over some of the mistake."
    return "Every class has strokes. Teaching from them alone is faster, and often better."


def _may_be_one_image(teacher: Teacher) -> bool:
    """Whether the first and the last are grey planes of one size, in two files of one folder."""
    first, last = (teacher.canvas(teacher.images[at]).image for at in (0, -1))
    are_planes = first.n_bands == last.n_bands == 1 and len(first.shape) == 2
    are_neighbours = first.path != last.path and first.path.parent == last.path.parent
    return are_planes and are_neighbours and first.shape == last.shape
