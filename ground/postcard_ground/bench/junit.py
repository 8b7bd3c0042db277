"""Results as JUnit XML: a suite for each scenario, and a case for each expectation."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from postcard.durable import write_durably
from postcard_ground.bench.suite import Result

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {"missed": "failure", "skipped": "skipped"}


def write_junit(path: Path, results: Sequence[Result]) -> None:
    root = Element("testsuites", name="postcard bench")
    for result in results:
        outcomes = Counter(verdict.outcome for verdict in result.verdicts)
        suite = SubElement(
            root,
            "testsuite",
            name=result.scenario,
            tests=str(len(result.verdicts)),
            failures=str(outcomes["missed"]),
            errors="0",
            skipped=str(outcomes["skipped"]),
            time=f"{result.seconds:.3f}",
        )
        for verdict in result.verdicts:
            case = SubElement(
                suite, "testcase", classname=result.scenario, name=verdict.expectation
            )
            if tag := _TAGS.get(verdict.outcome):
                SubElement(case, tag, message=verdict.measured)
            SubElement(case, "system-out").text = verdict.measured
    indent(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_durably(path, _NOT_XML.sub("?", tostring(root, "unicode")).encode())
