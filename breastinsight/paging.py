"""Pages whose cost does not grow with the table."""

from typing import Any

from rest_framework import serializers
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response

from breastinsight.api import validated


class PageQuerySerializer(serializers.Serializer):
    page = serializers.IntegerField(min_value=1, max_value=1_000_000, default=1)
    page_size = serializers.IntegerField(min_value=1, max_value=200, default=50)


class Pages(BasePagination):
    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list:
        query = validated(PageQuerySerializer, request.query_params)
        page, size = query["page"], query["page_size"]
        start = (page - 1) * size
        rows = list(queryset[start : start + size + 1])
        more = len(rows) > size
        # An exact total would read every match, so `count` is of the rows up to this page's end.
        self.position = {
            "page": page,
            "page_size": size,
            "has_next": more,
            "count": start + len(rows[:size]) if rows else 0,
            "count_is_capped": more,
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
