"""Stating a finding's class, flagging it, and taking either back."""

from django.db import transaction
from django.utils import timezone

from breastinsight.accounts.models import User
from breastinsight.analyses.findings import locked_finding
from breastinsight.analyses.models import Finding
from breastinsight.analyses.summary import summarise, telling_findings, to_read
from breastinsight.api import Conflict
from breastinsight.audit.services import record
from breastinsight.reviews.consensus import consensus, in_disagreement
from breastinsight.reviews.disclosure import has_seen_answer
from breastinsight.reviews.lapses import lapse_signatures
from breastinsight.reviews.models import READS, ConfirmedLabel, Evidence, Flag, Label
from breastinsight.reviews.readings import involve
from breastinsight.studies.models import Study


@transaction.atomic
def record_read(
    finding: Finding, user: User, value: str, note: str = "", *, adjudicates: bool = False
) -> Label:
    """The server alone decides whether a read came before the model's answer."""
    finding = locked_finding(finding.pk)
    if adjudicates and not in_disagreement(_live_labels(finding)):
        raise Conflict("There is no disagreement on this finding to settle.")
    informed = adjudicates or has_seen_answer(user, finding.study)
    evidence = Evidence.INFORMED_READ if informed else Evidence.BLIND_READ
    return _add_label(finding, user, value, evidence, note, adjudicates)


@transaction.atomic
def record_outcome(
    finding: Finding, user: User | None, value: str, evidence: str, note: str = ""
) -> Label:
    """A label whose evidence the caller knows: pathology, follow-up or an imported set."""
    return _add_label(locked_finding(finding.pk), user, value, evidence, note, False)


@transaction.atomic
def add_flag(finding: Finding, user: User, reason: str = Flag.Reason.OTHER, note: str = "") -> Flag:
    finding = locked_finding(finding.pk)
    flag = finding.flags.create(
        author=user, reason=reason, note=note, analysis_id=finding.analysis_id
    )
    involve(finding.study, user)
    record(user, "flag.added", flag, study=finding.study_id, finding=finding.pk)
    summarise(finding.study)
    return flag


@transaction.atomic
def withdraw(statement: Flag | Label, user: User) -> None:
    finding = locked_finding(statement.finding_id)
    statement.withdrawn_at = timezone.now()
    statement.save(update_fields=["withdrawn_at"])
    kind = type(statement).__name__.lower()
    record(user, f"{kind}.withdrawn", statement, study=finding.study_id, finding=finding.pk)
    if isinstance(statement, Label) and statement.evidence in READS:
        lapse_signatures(finding.study, user, only_own=True)
    _settle(finding, user)


def _add_label(
    finding: Finding, user: User | None, value: str, evidence: str, note: str, adjudicates: bool
) -> Label:
    label = finding.labels.create(
        author=user,
        value=value,
        evidence=evidence,
        note=note,
        adjudicates=adjudicates,
        analysis_id=finding.analysis_id,
    )
    record(
        user, "label.added", label, study=finding.study_id, finding=finding.pk, evidence=evidence
    )
    if evidence in READS:
        lapse_signatures(finding.study, user, only_own=True)
    _settle(finding, user)
    return label


def _live_labels(finding: Finding) -> list[Label]:
    return list(finding.labels.filter(withdrawn_at=None))


def _settle(finding: Finding, user: User | None) -> None:
    agreed = consensus(_live_labels(finding))
    confirmed = ConfirmedLabel.objects.filter(finding=finding)
    if agreed is None:
        confirmed.delete()
    elif not confirmed.filter(**agreed._asdict()).exists():
        defaults = {**agreed._asdict(), "confirmed_at": timezone.now()}
        ConfirmedLabel.objects.update_or_create(finding=finding, defaults=defaults)
    _note_progress(finding.study, user)
    summarise(finding.study)


def _note_progress(study: Study, user: User | None) -> None:
    mine = study.findings.filter(
        labels__author=user, labels__withdrawn_at=None, labels__evidence__in=READS
    )
    labelled = set(mine.values_list("pk", flat=True))
    involve(study, user, labelled=bool(labelled))
    # An undo does not take this back: the answer is out.
    if labelled and to_read(telling_findings(study)) <= labelled:
        involve(study, user, committed=True)
