"""Pages whose cost does not grow with the table."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response

from breastinsight.api import validated

COUNT_CAP = 1000


def capped_count(rows: QuerySet) -> int:
    """An exact count reads every match, and nobody needs one past the cap."""
    return rows.order_by().values("pk")[:COUNT_CAP].count()


class PageQuerySerializer(serializers.Serializer):
    page = serializers.IntegerField(min_value=1, max_value=1_000_000, default=1)
    page_size = serializers.IntegerField(min_value=1, max_value=200, default=50)


class Pages(BasePagination):
    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list:
        query = validated(PageQuerySerializer, request.query_params)
        page, size = query["page"], query["page_size"]
        start = (page - 1) * size
        rows = list(queryset[start : start + size + 1])
        count = len(rows) if page == 1 and len(rows) <= size else capped_count(queryset)
        self.position = {
            "page": page,
            "page_size": size,
            "has_next": len(rows) > size,
            "count": count,
            "count_is_capped": count >= COUNT_CAP,
        }
        return rows[:size]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({**self.position, "results": data})

    def get_paginated_response_schema(self, schema: dict) -> dict:
        properties = {
            **{name: {"type": "integer"} for name in ("page", "page_size", "count")},
            **{name: {"type": "boolean"} for name in ("has_next", "count_is_capped")},
            "results": schema,
        }
        return {"type": "object", "required": list(properties), "properties": properties}

    def get_schema_operation_parameters(self, view: Any) -> list[dict]:
        return [
            {"name": name, "in": "query", "required": False, "schema": {"type": "integer"}}
            for name in ("page", "page_size")
        ]
