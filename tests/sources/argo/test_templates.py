import pytest

from gitops.render.helm import Helm
from gitops.sources.argo.templates import Templates, normalized


@pytest.mark.parametrize("helm", ["helm", "helm3"])
def test_a_name_is_normalized_alike_in_a_parameter_and_in_a_template(tmp_path, helm):
    names = {"Team_A/eu": "team-a-eu", "(arn:aws) 1.x+": "arn-aws--1.x", "a" * 300: "a" * 253}
    templates = Templates(Helm(helm, tmp_path, 30), go=True)

    for name, right in names.items():
        assert normalized(name) == right
        assert templates.filled("{{ .name | normalize | upper }}", {"name": name}) == right.upper()
