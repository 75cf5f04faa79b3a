"""The structure of a report: the names of its results, their dependencies and groups, and the conclusion."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from verify.report import descriptions
from verify.report.descriptions import JsonRecord, ResultStatus, describe_evidence
from verify.report.papers import FAMILY_TITLES, format_paper_claim_name, is_paper_claim
from verify.serialize import format_count

CORRECTED_SUFFIX = ".corrected"
MAX_LISTED_NAMES = 8
"""The conclusion names at most this many results of one kind, and counts the others."""


class SeverityText(NamedTuple):
    """The wording of a severity. `singular` and `plural` follow a count of errata."""

    heading: str
    meaning: str
    singular: str
    plural: str


SEVERITY_TEXTS = {
    "result": SeverityText("Results", "A stated result is false.", "in a result", "in results"),
    "proof": SeverityText(
        "Proofs", "A lemma is false as stated, or a proof has a gap.", "in a proof", "in proofs"
    ),
    "experiment": SeverityText(
        "Experiments",
        "A method or an experiment does not work as described.",
        "in an experiment",
        "in experiments",
    ),
    "misprint": SeverityText("Misprints", "A formula or a number is misprinted.", "misprint", "misprints"),
    "wording": SeverityText("Wording", "A sentence says more than is true.", "in wording", "in wording"),
    None: SeverityText("Not graded", "No severity was given.", "not graded", "not graded"),
}
EVIDENCE_DEFINITIONS = {
    "proved": "A symbolic argument that covers every value of the parameters.",
    "certified": "Exact or interval arithmetic, on the instances listed.",
    "numerical": "Floating point on the instances listed, or a search that found no counterexample.",
    "statistical": "Simulation, with its chance of a false alarm and the alternative that a pass excludes.",
}
_EVIDENCE_PREDICATES = {
    "proved": ("is proved", "are proved"),
    "certified": ("is certified on the instances listed", "are certified on the instances listed"),
    "numerical": ("stands on numerical evidence", "stand on numerical evidence"),
    "statistical": ("stands on statistical evidence", "stand on statistical evidence"),
    None: ("passes", "pass"),
}
_CLAIM_ID = re.compile(r"\w[\w-]*(?:\.\w[\w-]*)+")
_NUMBERED_NAME = re.compile(r"(Theorem|Lemma|Corollary|Proposition|Conjecture|Algorithm|Section) (\d[\d.]*)")


class Outline:
    """The queries on a stored report that involve more than one result."""

    def __init__(self, report: JsonRecord) -> None:
        self.report, self.results = report, list[JsonRecord](report["results"])
        self.by_id = {result["id"]: result for result in self.results}
        self.is_verification = report["kind"] == "claims"
        self.has_user_claims = any(name.partition(".")[0] not in FAMILY_TITLES for name in self.by_id)
        self._source_counts = Counter(result["source"] for result in self.results)
        self._title_counts = Counter(result["title"] for result in self.results)
        self.dependents: dict[str, list[str]] = {}
        """For each claim that others depend on directly, their ids."""
        for result in self.results:
            for dependency in result["depends"]:
                self.dependents.setdefault(dependency, []).append(result["id"])

    def get_status(self, result: JsonRecord) -> ResultStatus:
        return descriptions.classify_result(result, self.report["kind"])

    def get_badge_color(self, result: JsonRecord) -> str:
        """Return the evidence of a passing claim, and the status colour of any other result."""
        color = self.get_status(result).color
        return str(result["evidence"] or color) if color == "pass" and self.is_verification else color

    def get_badge_text(self, result: JsonRecord) -> str:
        color = self.get_badge_color(result)
        return color if color in EVIDENCE_DEFINITIONS else self.get_status(result).label

    def get_evidence_note(self, result: JsonRecord) -> str:
        """Return the evidence, unless the badge shows it. For a false claim it is that of the refutation."""
        evidence = describe_evidence(result)
        if self.get_badge_text(result) in EVIDENCE_DEFINITIONS or not evidence:
            return ""
        return f"refutation: {evidence}" if self.is_verification and result["verdict"] == "fail" else evidence

    def get_short_name(self, claim_id: str) -> str:
        """Return the name of a claim in its source, such as "Lemma 17", or "" if it has none."""
        if is_paper_claim(claim_id):
            original_id = claim_id.removesuffix(CORRECTED_SUFFIX)
            name = format_paper_claim_name(original_id) + " (corrected)" * (original_id != claim_id)
            # A user's Lemma 17 must be distinguishable from the paper's.
            return f"{name} of WWY" if self.has_user_claims and claim_id.startswith("wwy") else name
        source = self.by_id.get(claim_id, {}).get("source", "")
        is_name = self.is_verification and _NUMBERED_NAME.search(source) and len(source) <= 40
        return str(source) if is_name and self._source_counts[source] == 1 else ""

    def get_name(self, claim_id: str) -> str:
        """Return the short name, or else the title if it is unique, or else the id."""
        title = self.by_id.get(claim_id, {}).get("title", "")
        is_unique = title and self._title_counts[title] == 1
        return self.get_short_name(claim_id) or (title if is_unique else claim_id)

    def get_subtitle(self, result: JsonRecord) -> str:
        """Return the title, unless it is already used as the name."""
        title = str(result["title"])
        return "" if self.get_name(result["id"]) == title else title.removesuffix(".")

    def replace_ids_with_names(self, text: str) -> str:
        ids = self.by_id.keys() | self.dependents.keys()
        return _CLAIM_ID.sub(lambda match: self.join_names(match[0]) if match[0] in ids else match[0], text)

    def join_names(self, *claim_ids: str) -> str:
        """Return a phrase for the middle of a sentence, such as "Theorems 4 and 5"."""
        names = [self.get_short_name(claim_id) or f"“{self.get_name(claim_id)}”" for claim_id in claim_ids]
        names = [re.sub("^The ", "the ", name) for name in names]
        if len(names) > MAX_LISTED_NAMES:
            listed_count = MAX_LISTED_NAMES - 1
            return _join_with_and([*names[:listed_count], f"{len(names) - listed_count} others"])
        matches = [match for match in map(_NUMBERED_NAME.fullmatch, names) if match]
        if 1 < len(matches) == len(names) and len({match[1] for match in matches}) == 1:
            return f"{re.sub('y$', 'ie', matches[0][1])}s {_join_with_and([match[2] for match in matches])}"
        return _join_with_and(names)

    def get_correction(self, result: JsonRecord) -> JsonRecord | None:
        return self.by_id.get(result["id"] + CORRECTED_SUFFIX)

    def get_original(self, correction: JsonRecord) -> JsonRecord | None:
        """Return the result of which `correction` is the corrected form, if any."""
        original_id = correction["id"].removesuffix(CORRECTED_SUFFIX)
        return self.by_id.get(original_id) if original_id != correction["id"] else None

    def find_transitive_dependents(self, claim_id: str) -> list[str]:
        """Return the ids of the results that depend on a claim, directly or not, in the report's order."""
        visited, stack = set[str](), [claim_id]
        while stack:
            unvisited = set(self.dependents.get(stack.pop(), ())) - visited
            visited |= unvisited
            stack += unvisited
        return [result["id"] for result in self.results if result["id"] in visited]

    @cached_property
    def corrected_dependencies(self) -> dict[str, list[str]]:
        """For each result that depends on corrected forms, directly or not, the ids of their originals."""
        originals: dict[str, list[str]] = {}
        for claim_id in self.dependents:
            if claim_id.endswith(CORRECTED_SUFFIX):
                for dependent in self.find_transitive_dependents(claim_id):
                    originals.setdefault(dependent, []).append(claim_id.removesuffix(CORRECTED_SUFFIX))
        return originals

    def list_caveats(self, result: JsonRecord) -> list[str]:
        """Return the sentences that qualify a result's verdict."""
        caveats = [result["unjudged"]] if result["unjudged"] else []
        if result["unsupported"]:
            caveats.append(f"Rests on {self.join_names(*result['unsupported'])}, which did not pass.")
        elif originals := self.corrected_dependencies.get(result["id"]):
            noun = "forms" if originals[1:] else "form"
            caveats.append(f"Rests on the corrected {noun} of {self.join_names(*originals)}.")
        if self.has_proof_gap(result):
            caveats.append("Its printed proof has a gap.")
        if describe_evidence(result) != describe_evidence(result, caveat=""):
            caveats.append("A statement about a limit, consistent at the sizes tried.")
        return caveats

    def describe_dependencies(self, result: JsonRecord) -> str:
        return f"rests on {self.join_names(*result['depends'])}" if result["depends"] else ""

    def describe_errata_impact(self) -> list[str]:
        """Return a sentence for each erratum that has dependents, or whose corrected form has."""
        sentences = []
        for erratum in self.errata:
            opening = _to_sentence_case(f"{self.join_names(erratum['id'])} is false as stated")
            if dependents := self._describe_dependents(erratum):
                sentences.append(f"{opening}, which leaves {dependents} without support.")
            correction = self.get_correction(erratum)
            if correction and (dependents := self._describe_dependents(correction)):
                has_passed = correction["verdict"] == "pass"
                predicate = "holds, and carries" if has_passed else "did not pass, and underlies"
                sentences.append(f"{opening}. Its corrected form {predicate} {dependents}.")
        return sentences

    def has_proof_gap(self, result: JsonRecord) -> bool:
        """Return whether the statement is expected to hold, though the proof in its source is flawed."""
        return bool(result["severity"] and result["expected"] == "pass" and result["slips"])

    def list_source_errors(self, result: JsonRecord) -> list[str]:
        """Return a result's `slips`, except a proof gap. Those of a corrected form go to its original."""
        if self.get_original(result):
            return []
        correction = self.get_correction(result) or {}
        return [*result["slips"][self.has_proof_gap(result) :], *correction.get("slips", ())]

    @cached_property
    def errata(self) -> list[JsonRecord]:
        """The statements that failed as expected, most severe first."""
        errata = self._select_by_status("erratum")
        return sorted(errata, key=lambda result: list(SEVERITY_TEXTS).index(result["severity"]))

    @cached_property
    def defects_by_severity(self) -> dict[SeverityText, list[JsonRecord]]:
        """The errata, and the statements whose proofs have gaps."""
        return _group_by_severity([*self.errata, *filter(self.has_proof_gap, self.results)])

    @cached_property
    def main_passes(self) -> list[JsonRecord]:
        """The passes that the conclusion names: the main results, and those without dependents if few.

        If no result is marked as main, the papers' theorems are used; without those, all results.
        """
        theorems = [result for result in self.results if re.match(r"w?wy\.theorem-\d+$", result["id"])]
        main = [result for result in self.results if result["main"]] or theorems or self.results
        leaves = [result for result in self.results if result["id"] not in self.dependents]
        main_ids = {result["id"] for result in main + leaves * (len(leaves) <= MAX_LISTED_NAMES)}
        return [result for result in self._select_by_status("pass", "agrees") if result["id"] in main_ids]

    @cached_property
    def main_failures(self) -> list[JsonRecord]:
        """The results that failed, except the errata of lower severity."""
        failed = self._select_by_status("fail", "erratum", "differs")
        return [
            r for r in failed if r["expected"] != "fail" or r["severity"] in (None, "result") or r["main"]
        ]

    @cached_property
    def minor_errata(self) -> dict[SeverityText, list[JsonRecord]]:
        """The errata that are not in `main_failures`."""
        main_ids = {result["id"] for result in self.main_failures}
        return _group_by_severity([result for result in self.errata if result["id"] not in main_ids])

    @cached_property
    def undecided_results(self) -> list[JsonRecord]:
        decided_labels = ("pass", "agrees", "fail", "erratum", "differs")
        return [result for result in self.results if self.get_status(result).label not in decided_labels]

    @cached_property
    def unexpected_results(self) -> list[JsonRecord]:
        """The results that make the exit status non-zero."""
        return [result for result in self.results if self.get_status(result).exit_status]

    @cached_property
    def results_by_family(self) -> dict[str, list[JsonRecord]]:
        """The results under the titles of their papers."""
        families: dict[str, list[JsonRecord]] = {}
        for result in self.results:
            title = FAMILY_TITLES.get(result["id"].partition(".")[0], self.report["kind"].capitalize())
            families.setdefault(title, []).append(result)
        return families

    def list_warnings(self) -> list[str]:
        """Return the limitations of the whole run."""
        warnings = []
        if self.report["toy"]:
            warnings.append(
                "Toy sizes. This run only tries out the programs, mostly on smaller problems than the "
                "papers'. A statement is judged only if it was run at its own sizes."
            )
        if unfinished := self.report["unfinished"]:
            count = format_count(len(unfinished), self.report["kind"][:-1])
            names = self.join_names(*unfinished)
            warnings.append(f"Partial run. It stopped before it finished {count}: {names}.")
        return warnings

    def build_conclusion(self) -> list[str]:
        """Return a few sentences on the results that passed, failed or are undecided."""
        if not self.is_verification:
            return self._build_experiment_conclusion()
        sentences = []
        for evidence, predicates in _EVIDENCE_PREDICATES.items():
            passes = [result for result in self.main_passes if result["evidence"] == evidence]
            sentences += self._build_sentence(passes, *predicates)
        if other_count := len(self._select_by_status("pass")) - len(self.main_passes):
            subject = format_count(other_count, "other claim" if self.main_passes else "claim")
            sentences.append(f"{subject} {'pass' if other_count > 1 else 'passes'}.")
        for result in filter(self.has_proof_gap, self.results):
            sentences.append(f"The printed proof of {self.join_names(result['id'])} has a gap.")
        sentences += self._build_sentence(self.main_failures, "is false as stated", "are false as stated")
        sentences += self._describe_minor_errata()
        return sentences + self._build_sentence(self.undecided_results, "is not settled", "are not settled")

    def _describe_minor_errata(self) -> list[str]:
        groups = self.minor_errata.items()
        if not (errata := [result for _, group in groups for result in group]):
            return []
        counts = [f"{len(group)} {text.plural if group[1:] else text.singular}" for text, group in groups]
        verb, noun, pronoun = ("are", "errata", "each") if errata[1:] else ("is", "erratum", "it")
        total = f"{len(errata)} lesser {noun}" if self.main_failures else f"{len(errata)} {noun}"
        are_corrected = all((self.get_correction(r) or {}).get("verdict") == "pass" for r in errata)
        ending = f"; {pronoun} has a corrected form that holds" if are_corrected else ""
        return [f"There {verb} {total}: {_join_with_and(counts)}{ending}."]

    def _build_experiment_conclusion(self) -> list[str]:
        unjudged_count = len(self._select_by_status("not judged"))
        groups = (
            (len(self.main_passes), "agrees with what is printed", "agree with what is printed"),
            (len(self.main_failures), "differs from what is printed", "differ from what is printed"),
            (len(self.undecided_results) - unjudged_count, "is not settled", "are not settled"),
            (unjudged_count, "is not judged at these sizes", "are not judged at these sizes"),
        )
        return [f"{format_count(n, 'experiment')} {predicates[n > 1]}." for n, *predicates in groups if n]

    def _build_sentence(self, results: Sequence[JsonRecord], singular: str, plural: str) -> list[str]:
        """Return a sentence on `results`, or none. More than two are counted if any lacks a short name."""
        if not (ids := [result["id"] for result in results]):
            return []
        is_long = len(ids) > MAX_LISTED_NAMES or (len(ids) > 2 and not all(map(self.get_short_name, ids)))
        subject = format_count(len(ids), "claim") if is_long else _to_sentence_case(self.join_names(*ids))
        return [f"{subject} {plural if ids[1:] else singular}."]

    def _describe_dependents(self, result: JsonRecord) -> str:
        """Name the transitive dependents of `result`. If some are main results, only count the others."""
        ids = self.find_transitive_dependents(result["id"])
        main_ids = [claim_id for claim_id in ids if self.by_id[claim_id]["main"]]
        if main_ids and (other_count := len(ids) - len(main_ids)):
            return f"{self.join_names(*main_ids)}, and {format_count(other_count, 'other claim')}"
        return self.join_names(*ids)

    def _select_by_status(self, *labels: str) -> list[JsonRecord]:
        return [result for result in self.results if self.get_status(result).label in labels]


def _group_by_severity(results: Sequence[JsonRecord]) -> dict[SeverityText, list[JsonRecord]]:
    groups = {text: [r for r in results if r["severity"] == key] for key, text in SEVERITY_TEXTS.items()}
    return {text: group for text, group in groups.items() if group}


def _join_with_and(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if items[1:] else "".join(items)


def _to_sentence_case(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]
