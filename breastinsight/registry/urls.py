from django.urls import path
from rest_framework.routers import SimpleRouter

from breastinsight.registry import views

router = SimpleRouter()
router.register("models", views.VersionViewSet)

urlpatterns = [path("labelled-set/", views.LabelledSetView.as_view()), *router.urls]
