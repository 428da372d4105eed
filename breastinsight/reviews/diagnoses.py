"""From a laboratory's wording to a class. Wording that is not listed is never guessed at."""

import re

from breastinsight.reviews.models import FindingClass

# Whole phrases only: "no carcinoma" and "suspicious for carcinoma" both contain "carcinoma".
# Atypia, B3, B4 and B1 (normal or inadequate) settle nothing, and are left to a person.
PHRASES = {
    FindingClass.MALIGNANT: r"""
        malignant | malignancy | positive\ for\ (malignancy|carcinoma) | cancer | [bc]5[abc]?
        | idc | ilc | dcis | ductal\ carcinoma\ in\ situ | nst | nos | no\ special\ type
        | ((invasive|infiltrating|breast|mammary|ductal|lobular|mucinous|tubular|medullary
            |papillary|metaplastic|apocrine)\ )*
          (adeno)?carcinoma(\ (of\ )?no\ special\ type|\ nst|\ nos)?
        | malignant\ phyllodes(\ tumou?r)?
    """,
    FindingClass.BENIGN: r"""
        benign(\ breast\ tissue)? | [bc]2
        | (negative\ for|no(\ evidence\ of)?)\ (malignancy|carcinoma)
        | (not|non)[\ -]?malignant
        | (benign\ )?(fibroadenoma | (simple\ )?cyst | fibrocystic\ changes?
            | fat\ necrosis | (sclerosing\ )?adenosis | lipoma | hamartoma | mastitis | abscess
            | usual\ ductal\ hyperplasia | pash | (stromal\ )?fibrosis | duct\ ectasia)
    """,
    FindingClass.NORMAL: r"normal(\ breast)?(\ tissue)?",
}
GRADE = r"\b(grade\ (i{1,3}|[123])|g[123]|(low|intermediate|high)[\ -]grade)\b"


def classify(wording: str) -> FindingClass | None:
    """The class on which every phrase agrees, as in "B5b: invasive ductal carcinoma, grade 2"."""
    text = re.sub(GRADE, " ", " ".join(wording.casefold().split()))
    phrases = filter(None, (part.strip() for part in re.split(r"[,;:.()]| [-\u2013] ", text)))
    classes = {
        next((name for name, known in PHRASES.items() if re.fullmatch(known, phrase, re.X)), None)
        for phrase in phrases
    }
    return classes.pop() if len(classes) == 1 else None
