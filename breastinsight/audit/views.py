from django_filters import rest_framework as filters
from rest_framework import generics, serializers

from breastinsight.accounts.policy import AUDITORS
from breastinsight.audit.models import Event
from breastinsight.paging import Pages


class EventSerializer(serializers.ModelSerializer):
    actor = serializers.CharField(source="actor.username", allow_null=True, read_only=True)
    detail = serializers.DictField(read_only=True)

    class Meta:
        model = Event
        fields = ["id", "at", "actor", "action", "subject_type", "subject_id", "detail"]
        read_only_fields = fields


class EventFilter(filters.FilterSet):
    actor = filters.CharFilter("actor__username", "iexact")
    action = filters.CharFilter("action", "startswith")
    subject = filters.CharFilter("subject_id")
    since = filters.DateFilter("at", "date__gte")
    until = filters.DateFilter("at", "date__lte")


class EventList(generics.ListAPIView):
    """The audit trail, newest first."""

    policy = {"GET": AUDITORS}
    queryset = Event.objects.select_related("actor")
    serializer_class = EventSerializer
    pagination_class = Pages
    filter_backends = [filters.DjangoFilterBackend]
    filterset_class = EventFilter
