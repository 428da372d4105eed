from django.urls import path
from rest_framework.routers import SimpleRouter

from breastinsight.accounts import views

router = SimpleRouter()
router.register("users", views.UserViewSet)
router.register("clients", views.ClientViewSet)

urlpatterns = [
    path("session/", views.SessionView.as_view()),
    path("session/password/", views.PasswordView.as_view()),
    path("setup/", views.SetupView.as_view()),
    *router.urls,
]
