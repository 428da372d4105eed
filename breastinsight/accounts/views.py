from typing import Any

from django.contrib.auth import login, logout, update_session_auth_hash
from django.db.models import QuerySet
from django.middleware.csrf import get_token
from drf_spectacular.utils import extend_schema
from oauth2_provider.models import Application
from rest_framework import mixins, viewsets
from rest_framework.authentication import SessionAuthentication
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.throttling import BaseThrottle
from rest_framework.views import APIView

from breastinsight.accounts import serializers, services
from breastinsight.accounts.models import User
from breastinsight.accounts.policy import ADMINISTRATORS, ANYONE, SIGNED_IN
from breastinsight.accounts.signin import check_password
from breastinsight.api import signed_in_user, validated
from breastinsight.audit.services import record


def _address(request: Request) -> str:
    return BaseThrottle().get_ident(request)


def _session(request: Request, user: Any) -> Response:
    get_token(request)
    user = user if user.is_authenticated else None
    state = {"user": user, "setup_needed": user is None and services.setup_needed()}
    return Response(serializers.SessionSerializer(state).data)


def _start_session(request: Request, user: User) -> Response:
    login(request._request, user)
    record(user, "session.started", user, address=_address(request))
    return _session(request, user)


class SessionView(APIView):
    policy = {"GET": ANYONE, "POST": ANYONE, "PATCH": SIGNED_IN, "DELETE": SIGNED_IN}

    @extend_schema(responses=serializers.SessionSerializer)
    def get(self, request: Request) -> Response:
        """Who is signed in, if anyone. Sets the CSRF cookie."""
        return _session(request, request.user)

    @extend_schema(request=serializers.SignInSerializer, responses=serializers.SessionSerializer)
    def post(self, request: Request) -> Response:
        """Sign in."""
        # The framework checks this only for those who are signed in already.
        SessionAuthentication().enforce_csrf(request)
        form = validated(serializers.SignInSerializer, request.data)
        user = check_password(**form, address=_address(request))
        if user is None:
            raise ValidationError("The user name or the password is wrong.")
        return _start_session(request, user)

    @extend_schema(
        request=serializers.PreferencesSerializer, responses=serializers.SessionSerializer
    )
    def patch(self, request: Request) -> Response:
        """Change your own preferences."""
        user = signed_in_user(request)
        services.save_user(user, user, **validated(serializers.PreferencesSerializer, request.data))
        return _session(request, user)

    @extend_schema(responses={204: None})
    def delete(self, request: Request) -> Response:
        """Sign out."""
        record(signed_in_user(request), "session.ended")
        logout(request._request)
        return Response(status=204)


class PasswordView(APIView):
    policy = {"POST": SIGNED_IN}

    @extend_schema(request=serializers.PasswordChangeSerializer, responses={204: None})
    def post(self, request: Request) -> Response:
        """Change your password, which ends your other sessions."""
        user = signed_in_user(request)
        form = validated(serializers.PasswordChangeSerializer, request.data)
        if not check_password(user.username, form["current_password"], _address(request)):
            raise ValidationError({"current_password": ["This is not your password."]})
        services.save_user(user, user, password=form["new_password"])
        update_session_auth_hash(request._request, user)
        return Response(status=204)


class SetupView(APIView):
    policy = {"POST": ANYONE}

    @extend_schema(request=serializers.SetupSerializer, responses=serializers.SessionSerializer)
    def post(self, request: Request) -> Response:
        """Create the first account, with the token that `serve` printed, and sign in."""
        form = validated(serializers.SetupSerializer, request.data)
        return _start_session(request, services.create_first_account(**form))


class UserViewSet(
    mixins.ListModelMixin, mixins.CreateModelMixin, mixins.UpdateModelMixin, viewsets.GenericViewSet
):
    policy = {"GET": ADMINISTRATORS, "POST": ADMINISTRATORS, "PATCH": ADMINISTRATORS}
    http_method_names = ["get", "post", "patch"]
    queryset = User.objects.all()
    serializer_class = serializers.UserSerializer

    def perform_create(self, serializer: Any) -> None:
        actor = signed_in_user(self.request)
        user = serializer.instance or User()
        serializer.instance = services.save_user(actor, user, **serializer.validated_data)

    perform_update = perform_create


class ClientViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet):
    """Your own OAuth clients. No token can manage them, so none can outlive its revocation."""

    policy = {"GET": SIGNED_IN, "POST": SIGNED_IN, "DELETE": SIGNED_IN}
    queryset = Application.objects.select_related("role_grant").order_by("created")
    serializer_class = serializers.ClientSerializer
    lookup_field = "client_id"

    def get_queryset(self) -> QuerySet:
        return super().get_queryset().filter(user=self.request.user.pk)

    @extend_schema(responses={201: serializers.NewClientSerializer})
    def create(self, request: Request) -> Response:
        form = validated(serializers.ClientSerializer, request.data)
        client, secret = services.create_client(
            signed_in_user(request), form["name"], form["role_grant"]["roles"]
        )
        return Response({**self.get_serializer(client).data, "client_secret": secret}, status=201)

    def perform_destroy(self, instance: Application) -> None:
        services.revoke_client(signed_in_user(self.request), instance)
