from breastinsight.accounts.models import User
from breastinsight.audit.services import record
from breastinsight.studies.models import Study


def lapse_signatures(study: Study, actor: User | None, *, only_own: bool = False) -> None:
    """For a change that makes a signed report untrue. Its file is kept, but no longer served.

    Call with the study locked, and summarise it afterwards.
    """
    signed = study.readings.exclude(signed_at=None)
    if (signed.filter(reader=actor) if only_own else signed).update(signed_at=None):
        record(actor, "study.unsigned", study)
