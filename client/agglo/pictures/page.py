"""One self-contained HTML page on which a person cuts the tree, zooms, and downloads labels."""

import base64
import html
import io
import json
import sys
from importlib.resources import files
from string import Template
from typing import Any, Unpack

from numpy.typing import NDArray

from agglo.files import PAGE_FORMATS, FilePath, write_text
from agglo.pictures.colouring import GREY, PALETTE, Colouring, ink_on
from agglo.pictures.colouring import describe as describe_tree
from agglo.pictures.outline import drawn_heights
from agglo.scores import LOPSIDED_ROWS, LOPSIDED_SHARE
from agglo.source import Source, id_heading
from agglo.tables.wording import counted
from agglo.tables.writing import text_cell
from agglo.tree_data import CutOptions, TreeData
from agglo_kernels.analysis.cuts import steps_into
from agglo_kernels.errors import InputError

SCRIPTS = ("tree", "names", "drawing", "state", "files", "display", "controls")
MOST_ROWS_IN_A_NOTEBOOK = 20_000


def to_html(
    tree: TreeData,
    path: FilePath | None = None,
    *,
    k: int | None = None,
    data: Any = None,
    describe: Any = None,
    title: str | None = None,
    first_row: int = 0,
    **cut: Unpack[CutOptions],
) -> str:
    """The page, opening at the given cut; it is also written to `path` if there is one.

    With `data`, it describes clusters by the features, and by the columns that `describe` names.
    """
    colouring = Colouring.of(tree, {"k": k, **cut})
    texts = None
    if data is not None:
        from agglo.pictures.page_profiles import descriptions

        texts = descriptions(colouring, data, describe) or None
    elif describe is not None:
        raise InputError("describe has no effect without data")
    source = Source.of(data) if tree.source == Source() and data is not None else tree.source
    names = None if tree.names is None else [str(name) for name in tree.names]
    all_names = source.all_names(names)
    content = {
        "leaves": _packed(tree.leaves, "<i4"),
        "steps": _packed(colouring.steps, "<i4"),
        "heights": _packed(drawn_heights(tree), "<f8"),
        "pieces": tree.pieces,
        "names": names,
        "csvNames": {
            row: cell for row, name in enumerate(names or ()) if (cell := text_cell(name)) != name
        },
        "heading": text_cell(id_heading(source.id, all_names is not None, ["cluster"])),
        "dropped": [
            (row, text_cell(all_names[row]) if all_names else row + 1) for row in source.dropped
        ],
        "firstRow": int(first_row),
        **_opening_cut(colouring),
        "descriptions": texts,
        "lopsided": {"share": LOPSIDED_SHARE, "rows": LOPSIDED_ROWS},
        "palette": PALETTE,
        "inks": [ink_on(label) for label in range(len(PALETTE))],
        "grey": GREY,
    }
    dropped = f" · {counted(len(source.dropped), 'row')} dropped for missing values"
    page = Template(_asset("page.html")).substitute(
        title=html.escape("Dendrogram" if title is None else title),
        description=html.escape(describe_tree(tree) + dropped * bool(source.dropped)),
        style=_asset("page.css"),
        script="\n".join(_asset(f"page_{name}.js") for name in SCRIPTS),
        # With no "<", no name can end the script element or open a comment in it.
        tree=json.dumps(content, separators=(",", ":")).replace("<", "\\u003c"),
    )
    if path is not None:
        write_text(path, page, PAGE_FORMATS)
    return page


def _opening_cut(colouring: Colouring) -> dict[str, Any]:
    """The page's k counts the clusters under the least size too, so that size moves no line."""
    tree, cut = colouring.tree, colouring.cut
    least = int(cut.get("min_size", 1)) if colouring.is_level else 1
    return {
        "k": tree.rows - steps_into(tree.linkage, cut["k"], least) if "k" in cut else None,
        "height": min(float(cut["height"]), sys.float_info.max) if "height" in cut else None,
        "given": None if colouring.is_level else _packed(colouring.leaf_labels, "<i4"),
        "minSize": least,
    }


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
    return (
        f'<img alt="Dendrogram of {html.escape(describe_tree(tree))}" width="900" src="{source}">'
    )


def _asset(name: str) -> str:
    return files("agglo.pictures").joinpath(name).read_text("utf-8")


def _packed(values: NDArray[Any], dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()
