import pytest

from gitops.model.selectors import Answer, Label, Requirement, Selector

NO, MAYBE, YES = Answer
LABELS = {
    "absent": None,
    "fixed": Label(frozenset(["1"])),
    "either": Label(frozenset(["1", "2"])),
    "any": Label(),
    "sometimes": Label(frozenset(["1"]), always=False),
}


@pytest.mark.parametrize(
    ("operator", "values", "answers"),
    [
        ("In", ("1",), [NO, YES, MAYBE, MAYBE, MAYBE]),
        ("In", ("1", "2"), [NO, YES, YES, MAYBE, MAYBE]),
        ("NotIn", ("3",), [YES, YES, YES, MAYBE, YES]),
        ("Exists", (), [NO, YES, YES, YES, MAYBE]),
        ("DoesNotExist", (), [YES, NO, NO, NO, MAYBE]),
        ("Gt", ("1",), [NO, NO, MAYBE, MAYBE, NO]),
        ("Lt", ("x",), [NO, NO, NO, MAYBE, NO]),
    ],
)
def test_a_requirement_has_three_answers(operator, values, answers):
    assert [
        Requirement("k", operator, values).answer(label) for label in LABELS.values()
    ] == answers


def test_terms_are_alternatives_and_the_node_selector_binds_them_all():
    yes, maybe, no = (Requirement(key, "In", ("1",)) for key in ("fixed", "either", "absent"))

    assert Selector((yes,), ((no,), (yes, maybe))).answer(LABELS.get) is MAYBE
    assert Selector((no,), ((yes,),)).answer(LABELS.get) is NO
    assert Selector((), ((),)).answer(LABELS.get) is NO
