from django.urls import path

from breastinsight.audit.views import EventList

urlpatterns = [path("audit/", EventList.as_view())]
