"""Files of distances are never taken for observations, and ordinary tables never for distances."""

import io
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import agglo

PLACES = [0, 1, 10, 12, 30]
DISTANCES = np.abs(np.subtract.outer(PLACES, PLACES))
WORDS, NUMBERS = ["ant", "bee", "cat", "dog", "eel"], ["107", "523", "112", "524", "9"]
PAIRS = list(combinations(range(5), 2))


def verdict(read, content, **options):
    """What a call that names no metric would be told."""
    try:
        return read(content, **options).lookalike or ""
    except agglo.InputError as error:
        return str(error)


def pairs(line, header="", names=WORDS, chosen=PAIRS):
    rows = (
        line.format(a=names[i], b=names[j], d=DISTANCES[i, j], n=n, share=DISTANCES[i, j] / 40)
        for n, (i, j) in enumerate(chosen)
    )
    return "\n".join(filter(None, [header, *rows])) + "\n"


BLAST = "{a}\t{b}\t97.5\t200\t5\t0\t1\t200\t{d}\t230\t1e-5{n}\t35{n}"
LISTS = {
    "bare": pairs("{a} {b} {d}"),
    "incomplete": pairs("{a},{b},{d}", chosen=PAIRS[:3] + PAIRS[6:]),
    "both orders": pairs("{a},{b},{d}", chosen=list(product(range(5), repeat=2))),
    "header": pairs("{a},{b},{d}", "first,second,value"),
    "nearest neighbours": pairs("{a},{b},{d}", "item,nearest,distance", chosen=[(0, 1), (1, 2)]),
    "pandas": pairs("{n},{a},{b},{d}", ",level_0,level_1,dist"),
    "p-values": pairs("{a},{b},{d},{share},x", "gene,partner,distance,p_value,note"),
    "ids": pairs("{a},{b},{d}", "id1,id2,value", NUMBERS),
    "i and j": pairs("{a},{b},{d}", "i,j,d", NUMBERS, PAIRS[2:]),
    "padded ids": pairs("{a} {b} {d}", names=[name.zfill(5) for name in NUMBERS]),
    "bare ids": pairs("{a} {b} {share}", names=sorted(NUMBERS, key=int), chosen=PAIRS[1:]),
    "BLAST": pairs(BLAST),
    "BLAST against a database": pairs(BLAST.replace("{b}", "ref_{b}")),
    "Mash": pairs("{a}.fna\t{b}.fna\t{share}\t0\t45{n}/1000"),
    "PLINK": pairs(
        " F{a} {a} F{b} {b} UN NA 0.9 0.1 0 {share} -1 0.7{n} 0.5 NA",
        " FID1 IID1 FID2 IID2 RT EZ Z0 Z1 Z2 PI_HAT PHE DST PPC RATIO",
    ),
    "PLINK, numeric ids": pairs("1 {a} 1 {b} {share} 0.7", "FID1 IID1 FID2 IID2 Z0 DST", NUMBERS),
    "with a gap": pairs("{a},{b},{d}", "a,b,distance") + "bee,ant,\n",
}


@pytest.mark.parametrize("form", LISTS)
def test_a_list_of_pairs_is_named_as_one(read, form):
    assert "list of pairs" in verdict(read, LISTS[form])
    with pytest.raises(agglo.InputError, match="list of pairs"):
        read(LISTS[form], distances=True)


@pytest.mark.parametrize(
    "content",
    [
        "name,city,age\nAl,Rome,30\nBo,Rome,41\nCy,Oslo,25\n",
        "Al,Rome,30\nBo,Rome,41\nCy,Oslo,25\n",
        "employee,manager,pay\nAl,Bo,30\nBo,Cy,41\nDi,Bo,25\nCy,Cy,60\n",
        pairs("{a},{b},{d},{n}5,{share}", "origin,destination,distance,minutes,fare"),
        pairs("{a},{b},{d},{n}5,{share}"),
        pairs("{a},{b},{d},1{n}5", "team1,team2,goals1,goals2"),
        pairs("{a},{b},{d}", "home,away,goals", chosen=PAIRS * 3),
        pairs("{a},{b},{d}", "user_id,item_id,rating", NUMBERS),
        pairs("{a},{b},{share}", "x,y,height", NUMBERS),
        pairs("{a},{b},{share}", "x1,x2,y", NUMBERS),
        pairs("{a},{b},{d}", names=NUMBERS, chosen=list(product(range(4), range(5)))),
        ",0,1,2\n0,1.5,2,3\n1,4,5.5,6\n2,7,8,9.5\n",
        "heat,flow,yield\nlow,low,1\nlow,mid,4\nmid,low,2\nmid,mid,7\nmid,high,3\nlow,high,8\n",
        "from,to,grade\n0,10,0.5\n10,20,0.7\n20,35,0.2\n",
        "a,b,c,d\n1,2,3,4\n2,1,5,5\n3,1,9,2\n",
        "name,a,b,c\nx,1,,\ny,2,3,\nz,4,5,6\n",
        "name,a,b,c\nx,1,2,3\ny,4,5,\nz,6,,\n",
        "3\nAl 5 2 7\nBo 1 4 4\nCy 9 3 8\n",
    ],
)
def test_an_ordinary_table_is_no_lookalike(read, content):
    assert read(content, missing="median").lookalike is None


def triangle(lower, diagonal, names, header, delimiter, filler):
    rows = [[name] for name in names] if names else [[] for _ in PLACES]
    for i, j in product(range(5), repeat=2):
        inside = diagonal if i == j else (i > j) == lower
        rows[i].append(str(DISTANCES[i, j]) if inside else filler)
    if header:
        rows.insert(0, [*(["id"] if names else []), *(names or WORDS)])
    return "".join(delimiter.join(row) + "\n" for row in rows)


@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("diagonal", [True, False])
@pytest.mark.parametrize("names", [WORDS, NUMBERS, None], ids=["words", "numbers", "unnamed"])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(("delimiter", "filler"), [(",", ""), (" ", ""), ("\t", "NA"), (";", "0")])
def test_triangles(read, lower, diagonal, names, header, delimiter, filler):
    content = triangle(lower, diagonal, names, header, delimiter, filler)
    if not (header or diagonal or names == WORDS or filler == "0"):
        assert "could be ids or distances" in verdict(read, content, distances=True)
        return
    table = read(content, distances=True)
    assert table.values.tolist() == DISTANCES.tolist()
    assert table.names == (names or (WORDS if header else None))
    if filler != "0":
        assert "one triangle of a distance matrix" in verdict(read, content)
        assert "one triangle" in verdict(read, content, missing="median")


@pytest.mark.parametrize(
    "content",
    [
        "  ant bee cat\nbee 1\ncat 10 9\ndog 12 11 2\n",
        ",bee,cat,dog\nant,1,10,12\nbee,,9,11\ncat,,,2\n",
        "Distances\nant,0\nbee,1,0\ncat,10,9,0\ndog,12,11,2,0\n",
        ",ant,bee,cat,dog\nant,0,1,10,12\nbee,,0,9,11\ncat,,,0,2\ndog,,,,0\nProvisional\n",
        ";ant;bee;cat;dog\nant\nbee;1,0\ncat;10,0;9,0\ndog;12,0;11,0;2,0\n",
        ",V1,V2,V3,V4\nant,0,,,\nbee,1,0,,\ncat,10,9,0,\ndog,12,11,2,0\n",
        "id,ant,bee,cat,dog,kind\nant,,,,,x\nbee,1,,,,x\ncat,10,9,,,y\ndog,12,11,2,,y\n",
        "4\nant\nbee\t1\ncat\t10\t9\ndog\t12\t11\t2\n",
        "  4\nant 0 1\n  10 12\nbee 1 0\n  9 11\ncat 10 9\n  0 2\ndog 12 11\n  2 0\n",
        "4\r\nant 1 10 12\r\nbee 9 11\r\ncat 2\r\ndog\r\n",
    ],
)
def test_other_layouts_of_a_matrix(read, content):
    table = read(content, distances=True)
    assert (table.values.tolist(), table.names) == (DISTANCES[:4, :4].tolist(), WORDS[:4])
    assert "--metric precomputed" in verdict(read, content)


@pytest.mark.parametrize("names", [NUMBERS, [f"Taxon {n}" for n in range(5)]])
@pytest.mark.parametrize("square", [True, False])
def test_phylip_names_are_never_distances(read, names, square):
    rows = (DISTANCES[i, : 5 if square else i] for i in range(5))
    lines = (f"{name:10}{' '.join(map(str, row))}\n" for name, row in zip(names, rows, strict=True))
    content = "5\n" + "".join(lines)
    table = read(content, distances=True)
    assert (table.values.tolist(), table.names) == (DISTANCES.tolist(), names)
    assert "distance matrix: use --metric precomputed" in verdict(read, content)


@pytest.mark.parametrize("save", ["to_parquet", "to_excel"])
def test_a_triangle_in_other_formats(read, save):
    frame, file = pd.DataFrame(DISTANCES, WORDS, WORDS), io.BytesIO()
    getattr(frame.where(np.tri(5, k=-1, dtype=bool)), save)(file)
    assert read(file.getvalue(), distances=True).values.tolist() == DISTANCES.tolist()
    assert "one triangle" in verdict(read, file.getvalue())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (",b,a,c\na,2,0,7\nb,0,2,5\nc,5,7,0\n", "distance matrix: use --metric precomputed;"),
        (",a,b,d\na,0,0,0\nb,2,0,0\nd,7,5,0\n", "distance matrix: use --metric precomputed;"),
        ("4,9,6\n4,0,2,7\n9,2,0,5\n6,7,5,0\n", "distance matrix"),
        ("from,4,9,6\n4,0,0,0\n9,2,0,0\n6,7,5,0\n", "distance matrix"),
        ("4,9,6,5\n,2.5,7.5,1.5\n,,5.5,3.5\n,,,4.5\n", "could be ids or distances"),
        ("id,4,9,6\n4,0,2,7\n9,2,0,5\n6,7,5,0\n", "distance matrix"),
        (",a,b,c\na,0,2.2,7\nb,2,0,5\nc,7,5,0\n", "line 2, column 'b' ('a') is 2.2"),
        (",a,b,c\na,1,.2,.7\nb,.2,1,.5\nc,.7,.5,1\n", "use --similarity"),
        (",a,b,c\na,1,,\nb,.2,1,\nc,.7,.5,1\n", "use --similarity"),
        (",a,b,c\na,0,2,\nb,2,0,5\nc,,5,0\n", "same names along both sides"),
    ],
)
def test_the_same_names_along_both_sides(read, content, message):
    assert message in verdict(read, content)


def test_a_column_of_distances_is_not_removed_as_row_numbers(read):
    lower = np.tril(np.abs(np.subtract.outer(range(6), range(6))))
    assert read("\n".join(",".join(map(str, row)) for row in lower)).values.shape == (6, 6)
