from django.urls import path

from breastinsight.quality import views

urlpatterns = [
    path("quality/", views.QualityView.as_view()),
    path("quality/drift/", views.DriftView.as_view()),
]
