import pytest
from hypothesis import given
from hypothesis import strategies as st

from regionlens.core.data.formats.label_tables import read_labels as read
from tests.core.data.files import write
from tests.refusals import refused


def read_labels(path, values):
    return read(path, values).names


# suffix: text before the rows, a row, text after
FORMS = {
    "dseg.tsv": ("index\tname\tcolor\n0\tBackground\t#000000\n", "{value}\t{name}\t#ff0000\n", ""),
    "name-first.csv": ("Name;ID\n", "{name};{value}\n", ""),
    "exported.csv": ("index,value,name\n", '{line},{value},"{name}"\n', ""),
    "mricron.txt": ("", "{value} {name} 9{line}\r\n", "\r\n"),
    "freesurfer.txt": ("#No. Label Name: R G B A\n\n0   Unknown  0 0 0 0\n", "{value}   {name}   9 8 7 0\n", ""),
    "itksnap.txt": ('# IDX -R- -G- -B-\n0 0 0 0 0 0 0 "Clear Label"\n', '  {value}  255 0 0  1 1 1  "{name}"\n', ""),
    "fsleyes.lut": ("", "{value} 0.25 0.5 1.0 {name}\n", ""),
    "workbench.txt": ("", "{name}\n{value} 10 20 30 255\n", ""),
    "other-index.tsv": ("intensity\tabbreviation\tname\tcolor\n", "{value}\tR{line}\t{name}\t#ff0000\n", ""),
    "centroids.csv": ("ROI Label,ROI Name,R,A,S\n", '{value},"{name}",{line},2,3\n', ""),
    "cat12.csv": (
        "ROIid;ROIabbr;ROIname;ROIbaseid;ROIbasename;XYZ\n",
        "{value};a{line};{name};0;Base {name};1,2,3\n",
        "",
    ),
    "glasser.csv": ("regionName,region,Lobe,regionID\n", '"{name}",V{line},Occ,{value}\n', ""),
    "difumo.csv": ("Component,Difumo_names,Yeo_networks7,GM\n", '{value},"{name}",Vis,0.5\n', ""),
    "lobes.csv": ("index,label,region\n", '{value},"{name}",Frontal\n', ""),
    "colon.txt": ("", "{value}: {name}\n", ""),
    "no-header.tsv": ("", "{value}\t{value}x\t{name} \t#ff0000\n", ""),
    "probabalistic.xml": (
        "<atlas><header><type>Probabalistic</type></header>",
        '<label index="{less}">{name}</label>',
        "</atlas>",
    ),
    "label.xml": ("<atlas><header><type>Label</type></header>", '<label index="{value}">{name}</label>', "</atlas>"),
    "probabilistic.xml": (
        "<atlas><header><type>Probabilistic</type></header>",
        '<label index="{less}">{name}</label>',
        "</atlas>",
    ),
}
NAMES = ["Insula_L", "ctx-rh-cuneus", "Vermis_4_5", "Frontal Pole", "Cingulate Gyrus, anterior", "Gyrus, posterior"]


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
@given(values=st.lists(st.integers(1, 9000), min_size=2, max_size=6, unique=True), names=st.permutations(NAMES))
def test_names_are_joined_by_value_in_any_order_and_form(tmp_path_factory, form, values, names):
    expected = dict(zip(values, names, strict=False))
    before, row, after = FORMS[form]
    rows = [row.format(value=v, name=n, less=v - 1, line=10_000 + i) for i, (v, n) in enumerate(expected.items())]
    path = write(tmp_path_factory.getbasetemp() / form, before + "".join(rows) + after)
    assert read_labels(path, sorted(values[1:])) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 A 2001\n2 B 2002\n", {2001: "A", 2002: "B"}),
        ("B\t7\nA\t3\n", {3: "A", 7: "B"}),
        ("Right cuneus 7\nLeft cuneus 3\n", {3: "Left cuneus", 7: "Right cuneus"}),
        (
            "1 L.BSTS ctx-lh-bankssts 25 100 40 255\n2 L.CU ctx-lh-cuneus 9 8 7 255\n",
            {1: "ctx-lh-bankssts", 2: "ctx-lh-cuneus"},
        ),
        ("1 Frontal Pole\n2 Insular Cortex\n", {1: "Frontal Pole", 2: "Insular Cortex"}),
        ("1\tLeft\tInsula\n2\tRight\tInsula\n", {1: "Left Insula", 2: "Right Insula"}),
        ("index,name,hemisphere\n1,Insula,L\n2,Insula,R\n3,Vermis,n/a\n", {1: "Insula_L", 2: "Insula_R", 3: "Vermis"}),
        ("1 BA 4\n2 BA 17\n", {1: "BA 4", 2: "BA 17"}),
        ("BA 2\nBA 1\n", {1: "BA 2", 2: "BA 1"}),
        ("Background\nFrontal\xa0Pole\nInsula\n", {3: "Frontal Pole", 7: "Insula"}),
    ],
)
def test_tables_without_a_header(tmp_path, text, expected):
    assert read_labels(write(tmp_path / "t.txt", text), sorted(expected)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A\nB\n", "bare list of 2 names, but the atlas has 3"),
        ("0 A\n1 B\n2 C\n", "off by one"),
        (",name\n0,A\n1,B\n2,C\n", "off by one"),
        ("1 A\n1 B\n", "both 'A' and 'B'"),
        ("11 A\n12 B\n", "names the labels 11, 12, but the atlas holds 1, 2, 3"),
    ],
)
def test_names_that_could_land_on_the_wrong_region_are_refused(tmp_path, text, message):
    with refused(f"t.txt.*{message}"):
        read_labels(write(tmp_path / "t.txt", text), [1, 2, 3])


def test_real_tables(real_data, mricron):
    by_code = read_labels(real_data / "label-tables/aal_dseg.tsv", [2001])
    assert len(by_code) == 116
    assert read_labels(mricron / "aal.nii.txt", sorted(by_code)) == by_code
    oxford = read_labels(real_data / "label-tables/HarvardOxford-Cortical.xml", list(range(1, 49)))
    assert (oxford[1], oxford[48]) == ("Frontal Pole", "Occipital Pole")
    assert read_labels(mricron / "AICHAmc.nii.txt", [1, 2])[2] == "G_Frontal_Sup-2"
    assert read_labels(mricron / "JHU-WhiteMatter-labels-2mm.nii.txt", [1])[1] == "Middle_cerebellar_peduncle"
