"""junit.xml: one test case for each claim. An erratum that fails as expected is a passing test."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from verify.report import descriptions
from verify.report.cell_format import format_assignments
from verify.report.descriptions import EXIT_FAILED, JsonRecord
from verify.report.outline import Outline
from verify.terminal import to_printable, to_single_line


def render_junit(outline: Outline) -> str:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="sharpmin")
    for result in outline.results:
        case = _add_test_case(suite, result["id"], float(result["seconds"]))
        _add_properties(case, result)
        label, _, exit_status = outline.get_status(result)
        caveats = outline.list_caveats(result)
        if exit_status or label == "not judged":
            tag = "error" if label == "error" else "failure" if exit_status == EXIT_FAILED else "skipped"
            lines = list(map(to_single_line, descriptions.list_failure_reasons(result) + caveats))
            lines += [to_printable(check["traceback"]) for check in result["checks"] if check["traceback"]]
            SubElement(case, tag, message=label).text = "\n".join(lines)
        _add_output(case, "system-out", [f"{label}: {result['title']}", *caveats, *_iter_details(result)])
    for claim_id in outline.report["unfinished"]:
        case = _add_test_case(suite, claim_id, 0)
        SubElement(case, "skipped", message="not finished: the run was interrupted")
    suite.set("tests", str(len(suite)))
    for tag, attribute in (("failure", "failures"), ("error", "errors"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    if warnings := outline.list_warnings():
        _add_output(suite, "system-err", warnings)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add_test_case(suite: Element, claim_id: str, seconds: float) -> Element:
    name = to_single_line(claim_id)
    return SubElement(suite, "testcase", classname=name.partition(".")[0], name=name, time=f"{seconds:.3f}")


def _add_output(parent: Element, tag: str, lines: Iterable[str]) -> None:
    SubElement(parent, tag).text = "\n".join(map(to_single_line, lines))


def _add_properties(case: Element, result: JsonRecord) -> None:
    evidence = descriptions.describe_evidence(result)
    values = {"evidence": evidence, "severity": result["severity"], "main": "true" * result["main"]}
    values |= {name: " ".join(result[name]) for name in ("depends", "unsupported")}
    if names := [name for name in values if values[name]]:
        properties = SubElement(case, "properties")
        for name in names:
            SubElement(properties, "property", name=name, value=to_single_line(values[name]))


def _iter_details(result: JsonRecord) -> Iterator[str]:
    for check in result["checks"]:
        verdict = "not judged" if result["unjudged"] else check["verdict"]
        yield f"{verdict}: {check['title']}: {check['summary']}"
        for step in check["steps"]:
            annotations = filter(None, [step["reason"], descriptions.describe_step(step), step["note"]])
            yield f"  {step['label']:>4} {step['statement']}  [{'; '.join(annotations)}]"
        yield from (f"  taken on trust: {name}" for name, _ in check["facts"])
        yield from (f"  coverage: {format_assignments(row)}" for row in check["coverage"])
    yield from (f"survived: {mutant['title']}" for mutant in descriptions.list_surviving_mutants(result))
    if result["counterexample"]:
        yield f"counterexample: {descriptions.format_counterexample(result['counterexample'])}"
