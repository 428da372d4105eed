import pytest
from hypothesis import given
from hypothesis import strategies as st

from breastinsight.reviews.consensus import consensus
from breastinsight.reviews.models import Evidence, FindingClass, Label

EVIDENCE = {"blind": "blind_read", "informed": "informed_read", "ruling": "informed_read"}


def labels(script):
    """Each is "author class evidence"."""
    return [
        Label(
            author_id=author,
            value=value,
            evidence=EVIDENCE.get(how, how),
            adjudicates=how == "ruling",
        )
        for author, value, how in map(str.split, filter(None, script.split(",")))
    ]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("", None),
        ("a benign informed, b benign blind", ("benign", "blind_read")),
        ("a benign blind, b malignant blind", None),
        ("a benign blind, a malignant informed", ("malignant", "informed_read")),
        ("a benign blind, a benign informed", ("benign", "blind_read")),
        ("a benign blind, b malignant blind, c benign ruling", ("benign", "informed_read")),
        ("a benign blind, b malignant blind, c benign ruling, d normal blind", None),
        ("a malignant pathology, b benign blind, c normal follow_up", ("malignant", "pathology")),
        ("a benign follow_up, b malignant blind", ("benign", "follow_up")),
        ("a benign pathology, b malignant pathology", None),
        (
            "a benign pathology, b malignant pathology, c malignant ruling",
            ("malignant", "pathology"),
        ),
        ("c malignant ruling, a benign pathology, b malignant pathology", None),
    ],
)
def test_what_labels_come_to(script, expected):
    assert consensus(labels(script)) == expected


@given(
    st.lists(
        st.builds(
            Label,
            author_id=st.sampled_from("abc"),
            value=st.sampled_from(FindingClass.values),
            evidence=st.sampled_from(Evidence.values),
        ),
        max_size=6,
    )
)
def test_a_confirmed_label_never_claims_evidence_that_nobody_gave(said):
    if agreed := consensus(said):
        assert agreed in {(label.value, label.evidence) for label in said}
        if any(label.evidence == "pathology" for label in said):
            assert agreed.evidence == "pathology"
