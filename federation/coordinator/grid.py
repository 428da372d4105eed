"""Flower's grid of nodes, changed so that no site and no outage can block the caller."""

from collections.abc import Iterable

from flwr.app import Message
from flwr.common.serde import run_from_proto
from flwr.proto.message_pb2 import ConfirmMessageReceivedRequest, ObjectTree
from flwr.proto.runtime_pb2 import PullAppMessagesRequest, PullTaskInputRequest
from flwr.supercore.inflatable.inflatable_object import iterate_object_tree
from flwr.supercore.inflatable.inflatable_protobuf_utils import make_pull_object_fn_protobuf
from flwr.supercore.inflatable.inflatable_utils import (
    ObjectPullError,
    ObjectUnavailableError,
    inflate_object_from_contents,
)
from flwr.supercore.runtime import RuntimeHttpClient
from flwr.supercore.task_identity import TaskIdentity
from flwr.superlink.grid import HttpGrid


class LinkGrid(HttpGrid):
    sites_work_at_once = True

    def __init__(self, address: str, authority: bytes, token: str) -> None:
        super().__init__(address, root_certificates=authority, token=token)
        # Flower would retry for ever, and interrupt this whole process once the run is gone.
        self._retry_invoker = None  # type: ignore[assignment]
        self._uploading: list[tuple[ObjectTree, dict[str, bytes]]] = []

    @property
    def client(self) -> RuntimeHttpClient:
        return self._runtime_client

    def begin(self) -> None:
        task = self.client.PullTaskInput(PullTaskInputRequest())
        self.set_run(run_from_proto(task.run))
        # Flower stamps each new message from this process-wide identity.
        TaskIdentity.task_id, TaskIdentity.run_id = task.task_id, task.run.run_id
        TaskIdentity.node_id = task.context.node_id

    def pull_messages(self, message_ids: Iterable[str]) -> list[Message]:
        """The replies that are complete. Flower's own would wait on a site that died mid-upload."""
        announced = self.client.PullMessages(PullAppMessagesRequest(message_ids=message_ids))
        self._uploading += [(tree, {}) for tree in announced.message_object_trees]
        uploading, self._uploading = self._uploading, []
        replies = []
        for tree, contents in uploading:
            try:
                replies.append(self._collect(tree, contents))
            except ObjectUnavailableError:
                self._uploading.append((tree, contents))
            except (ObjectPullError, ValueError, KeyError, TypeError):
                continue  # Abandoned or malformed: the site counts as silent.
        return replies

    def _collect(self, tree: ObjectTree, contents: dict[str, bytes]) -> Message:
        pull = make_pull_object_fn_protobuf(self.client.PullObject, self.node, self.run.run_id)
        for part in iterate_object_tree(tree):
            if part.object_id not in contents:
                contents[part.object_id] = pull(part.object_id)
        self.client.ConfirmMessageReceived(
            ConfirmMessageReceivedRequest(
                node=self.node, run_id=self.run.run_id, message_object_id=tree.object_id
            )
        )
        message = inflate_object_from_contents(tree.object_id, contents)
        if not isinstance(message, Message):
            raise TypeError("not a message")
        return message
