"""One self-contained HTML page on which a person cuts the tree, zooms, and downloads labels."""

import base64
import html
import io
import json
import sys
from importlib.resources import files
from string import Template
from typing import Any

from numpy.typing import NDArray

from agglo.files import PAGE_FORMATS, FilePath, write_text
from agglo.pictures.colouring import GREY, PALETTE, Colouring, describe, ink_on
from agglo.tables.writing import text_cell
from agglo.tree_data import TreeData

SCRIPTS = ("page_tree.js", "page_drawing.js", "page_controls.js")
MOST_ROWS_IN_A_NOTEBOOK = 20_000


def to_html(
    tree: TreeData,
    path: FilePath | None = None,
    *,
    k: int | None = None,
    height: float | None = None,
    min_size: int = 1,
    title: str | None = None,
    first_row: int = 0,
) -> str:
    """The page, opening at the given cut; it is also written to `path` if there is one."""
    colouring = Colouring.of(tree, k, height, min_size)
    names = None if tree.names is None else [str(name) for name in tree.names]
    content = {
        "leaves": _packed(tree.leaves, "<i4"),
        "steps": _packed(colouring.steps, "<i4"),
        "heights": _packed(tree.linkage[:, 2], "<f8"),
        "names": names,
        "csvNames": {
            row: cell for row, name in enumerate(names or ()) if (cell := text_cell(name)) != name
        },
        "firstRow": int(first_row),
        "k": colouring.k,
        "height": None if height is None else min(float(height), sys.float_info.max),
        "minSize": int(min_size),
        "palette": PALETTE,
        "inks": [ink_on(label) for label in range(len(PALETTE))],
        "grey": GREY,
    }
    page = Template(_asset("page.html")).substitute(
        title=html.escape("Dendrogram" if title is None else title),
        description=html.escape(describe(tree)),
        style=_asset("page.css"),
        script="\n".join(map(_asset, SCRIPTS)),
        # With no "<", no name can end the script element or open a comment in it.
        tree=json.dumps(content, separators=(",", ":")).replace("<", "\\u003c"),
    )
    if path is not None:
        write_text(path, page, PAGE_FORMATS)
    return page


def notebook_html(tree: TreeData) -> str:
    """The page in a frame of its own, or a still picture where it would swell the notebook."""
    if tree.rows <= MOST_ROWS_IN_A_NOTEBOOK:
        return (
            '<div><iframe title="Dendrogram" sandbox="allow-scripts allow-downloads" '
            'style="width: 100%; height: 600px; border: 0" '
            f'srcdoc="{html.escape(to_html(tree))}"></iframe></div>'
        )
    from matplotlib.figure import Figure

    from agglo.pictures.dendrogram import plot
    from agglo.pictures.figures import write

    picture = io.BytesIO()
    write(plot(tree, ax=Figure((9, 5), layout="constrained").add_subplot()), picture, "png")
    source = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    return f'<img alt="Dendrogram of {html.escape(describe(tree))}" width="900" src="{source}">'


def _asset(name: str) -> str:
    return files("agglo.pictures").joinpath(name).read_text("utf-8")


def _packed(values: NDArray[Any], dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()
