from rest_framework import serializers

from breastinsight.quality.drift import WATCHED
from breastinsight.quality.models import AgeBand
from breastinsight.quality.rates import SHARES
from breastinsight.quality.report import LONGEST
from breastinsight.studies.models import MODALITIES


class QualityQuerySerializer(serializers.Serializer):
    """An empty value asks for the findings where that is not known."""

    since = serializers.DateField(source="day__gte", required=False)
    until = serializers.DateField(source="day__lte", required=False)
    modality = serializers.ChoiceField(MODALITIES, required=False, allow_blank=True)
    scanner = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False)
    age_band = serializers.ChoiceField(AgeBand.values, required=False, allow_blank=True)
    version = serializers.CharField(required=False, allow_blank=True)


class RateSerializer(serializers.Serializer):
    events = serializers.IntegerField()
    total = serializers.IntegerField()
    value = serializers.FloatField(allow_null=True)
    low = serializers.FloatField(help_text="Of the 95% Wilson interval.")
    high = serializers.FloatField()


class RatesSerializer(serializers.Serializer):
    def get_fields(self) -> dict[str, serializers.Field]:
        return {name: RateSerializer() for name in SHARES}


class QualityGroupSerializer(serializers.Serializer):
    name = serializers.CharField(help_text="Empty where it is not known.")
    rates = RatesSerializer()


class QualityGroupsSerializer(serializers.Serializer):
    modality = QualityGroupSerializer(many=True)
    scanner = QualityGroupSerializer(many=True)
    age_band = QualityGroupSerializer(many=True)
    version = QualityGroupSerializer(many=True)


class QualityStepSerializer(serializers.Serializer):
    start = serializers.DateField()
    rates = RatesSerializer()


class CalibrationBinSerializer(serializers.Serializer):
    stated = serializers.FloatField(help_text="The mean score in the bin.")
    observed = RateSerializer()


class CalibrationCurveSerializer(serializers.Serializer):
    modality = serializers.CharField()
    cases = serializers.IntegerField()
    error = serializers.FloatField()
    bins = CalibrationBinSerializer(many=True)


class QualitySerializer(serializers.Serializer):
    overall = RatesSerializer()
    groups = QualityGroupsSerializer()
    step = serializers.ChoiceField([*LONGEST, "quarter"])
    timeline = QualityStepSerializer(many=True)
    calibration = CalibrationCurveSerializer(many=True)


class DriftAlertSerializer(serializers.Serializer):
    measure = serializers.ChoiceField(list(WATCHED))
    modality = serializers.CharField()
    scanner = serializers.CharField(allow_null=True, help_text="Null for the whole modality.")
    new_scanner = serializers.BooleanField(help_text="`earlier` is then its modality's.")
    earlier = RateSerializer()
    recent = RateSerializer()


class DriftSerializer(serializers.Serializer):
    comparisons = serializers.IntegerField(help_text="Those that had enough cases.")
    alerts = DriftAlertSerializer(many=True)
    recent_days = serializers.IntegerField()
    earlier_days = serializers.IntegerField()
