from django.urls import path
from rest_framework.routers import SimpleRouter

from breastinsight.studies.views.images import Frame, Thumbnail
from breastinsight.studies.views.patients import PatientViewSet
from breastinsight.studies.views.studies import StudyViewSet

router = SimpleRouter()
router.register("studies", StudyViewSet)
router.register("patients", PatientViewSet)

urlpatterns = [
    *router.urls,
    path("images/<uuid:id>/frames/<int:frame>/", Frame.as_view()),
    path("images/<uuid:id>/thumbnail/", Thumbnail.as_view()),
]
