from django.urls import path

from breastinsight.analyses import views

urlpatterns = [
    path("findings/", views.FindingList.as_view()),
    path("findings/<uuid:id>/", views.FindingDetail.as_view()),
    path("findings/<uuid:id>/analyse/", views.Analyse.as_view()),
    path("analyses/<uuid:id>/heatmap/", views.Heatmap.as_view(), name="heatmap"),
]
