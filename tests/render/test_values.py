import json

from tests.support.builders import exists
from tests.support.deployers import application, checkout


def test_values_that_fill_helms_line_buffer_exactly_reach_the_chart(fleet):
    values = {"padding": "", "tolerations": [exists("nvidia.com/gpu")]}
    values["padding"] = "x" * (4096 - len(json.dumps(values)))
    checkout(fleet).write("manifests/app.yaml", application(helm={"valuesObject": values}))
    assert fleet.findings() == []
