import pytest

from gitops.sources.provenance.placeholders import substituted
from gitops.sources.provenance.resources import Resource


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("${N}", 3),
        ("a-${NAME^^}-${NONE}", "a-EU.WEST-${NONE}"),
        ("$${N} $N", "${N} $N"),
        ("${NONE:-${NAME%.*}}", "eu"),
        ("${NAME/./-}", "eu-west"),
        ("${NAME:3:1}", "w"),
    ],
)
def test_substitution_follows_flux(text, value):
    assert substituted(Resource({"v": text}, ()), {"N": "3", "NAME": "eu.west"}).body == {
        "v": value
    }
