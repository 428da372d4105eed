from django.urls import path

from breastinsight.reviews import views

urlpatterns = [
    path("findings/<uuid:id>/flags/", views.FlagList.as_view()),
    path("findings/<uuid:id>/labels/", views.LabelList.as_view()),
    path("flags/<uuid:id>/", views.FlagDetail.as_view()),
    path("labels/<uuid:id>/", views.LabelDetail.as_view()),
    path("studies/<uuid:id>/sign/", views.Sign.as_view()),
    path("readings/<uuid:id>/report/", views.ReportFile.as_view()),
    path("pathology/preview/", views.PathologyPreview.as_view()),
    path("pathology/", views.PathologyResults.as_view()),
]
