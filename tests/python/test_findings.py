import numpy as np
import pytest
from kernels import ptx

import lanewise

# Every thread stores its own number in the array's first word.
RACY = ptx(
    ".param .u64 out",
    """ld.param.u64 %d0, [out]; mov.u32 %r0, %tid.x;
    .loc 1 7 3
    st.global.u32 [%d0], %r0;""",
    '.file 1 "racy.cu"',
)


def launch(**settings):
    out = np.zeros(1, np.uint32)
    lanewise.Device("sm_90", **settings).load(RACY).kernel().launch(out, block=2)


def test_findings_are_objects_and_lines_of_json(tmp_path, monkeypatch):
    path = tmp_path / "findings.jsonl"
    monkeypatch.setenv("LANEWISE_FINDINGS", str(path))
    with pytest.raises(lanewise.KernelFault) as raised:
        launch(checks="race")
    (finding,) = raised.value.findings
    assert (raised.value.kind, finding.check, finding.kernel) == ("finding", "race", "k")
    assert (finding.space, finding.bytes, finding.count) == ("global", 4, 1)
    assert (finding.first.lanes, finding.second.lanes) == ((0,), (1,))
    assert (finding.second.source_file, finding.second.source_line) == ("racy.cu", 7)
    assert str(finding) == str(raised.value)
    assert [lanewise.Finding.from_json(line) for line in path.read_text().splitlines()] == [finding]


def test_only_the_chosen_checks_run(monkeypatch):
    monkeypatch.delenv("LANEWISE_CHECK", raising=False)
    launch()
    launch(checks="wait,unset")
    with pytest.raises(lanewise.InvalidValue, match="races"):
        launch(checks="races")
