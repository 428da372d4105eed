"""Answers the SuperNode's tasks with the installed client app, in place of Flower's SuperExec."""

import logging
import sys
import time
from pathlib import Path

import httpx
from flwr.app import Context, Message, MessageType
from flwr.clientapp import ClientApp
from flwr.common.serde import context_from_proto
from flwr.proto.node_pb2 import Node
from flwr.proto.runtime_pb2 import AcquireTaskRequest, PullAppMessagesRequest
from flwr.supercore.constant import TaskType
from flwr.supercore.inflatable.inflatable_protobuf_utils import (
    make_confirm_message_received_fn_protobuf,
    make_pull_object_fn_protobuf,
)
from flwr.supercore.inflatable.inflatable_utils import (
    ObjectPullError,
    pull_and_inflate_object_from_tree,
)
from flwr.supercore.interceptors import RuntimeTokenHttpInterceptor
from flwr.supercore.runtime import RuntimeHttpClient
from flwr.supernode.runtime.run_clientapp import push_message

from federation import app_bundle
from federation.messages import Declined, Reason, to_content
from federation.processes import LOOPBACK, end_with_parent
from federation.runtime import executor_credentials, holding_task
from federation.site.folder import Site
from federation.site.participant import Participant, client_app

logger = logging.getLogger(__name__)
# A SuperNode also makes tasks of agent apps. They are claimed only to be refused.
_ANY_TASK = AcquireTaskRequest(supported_task_types=[TaskType.CLIENT_APP, TaskType.AGENT_APP])
_EAGER_SECONDS = 10
_IDLE_SECONDS = 120


def main(site: Site, port: str, secret: str) -> None:
    end_with_parent()
    logging.basicConfig(level=logging.WARNING)
    participant = Participant(site)
    app = client_app(participant)
    url = f"http://{LOOPBACK}:{port}"
    queue = RuntimeHttpClient(url, interceptors=[executor_credentials(Path(secret))], verify=False)
    answered = time.monotonic()
    while True:
        try:
            if token := queue.AcquireTask(_ANY_TASK).token:
                interceptors = [RuntimeTokenHttpInterceptor(token)]
                with RuntimeHttpClient(url, interceptors=interceptors, verify=False) as client:
                    _answer(client, app)
                answered = time.monotonic()
        except httpx.ConnectError:
            pass  # The SuperNode is starting or restarting.
        except (httpx.HTTPError, ObjectPullError) as error:
            logger.warning("A message was lost: %s", error)
        idle = time.monotonic() - answered
        if idle > _IDLE_SECONDS and "torch" in sys.modules and not participant.in_a_run:
            return  # Gives back the memory of training. The node starts a fresh executor.
        time.sleep(0.2 if idle < _EAGER_SECONDS else 1)


def _answer(client: RuntimeHttpClient, app: ClientApp) -> None:
    with holding_task(client) as task:
        context = context_from_proto(task.context)
        message = _pull_message(client, context)
        ours = task.fab.content == app_bundle.build()
        if ours and message.metadata.message_type == MessageType.TRAIN:
            reply = app(message, context)
        else:
            logger.warning("Refused a run whose app bundle is not this installation's own.")
            reply = Message(to_content(Declined(reason=Reason.FOREIGN_APP)), reply_to=message)
        push_message(client, reply, context)


def _pull_message(client: RuntimeHttpClient, context: Context) -> Message:
    # A SuperNode announces a task a moment before it has stored the task's message.
    for _ in range(50):
        if trees := client.PullMessages(PullAppMessagesRequest()).message_object_trees:
            break
        time.sleep(0.1)
    else:
        raise ObjectPullError("message", "it never arrived")
    node = Node(node_id=context.node_id)
    message = pull_and_inflate_object_from_tree(
        trees[0],
        make_pull_object_fn_protobuf(client.PullObject, node, context.run_id),
        make_confirm_message_received_fn_protobuf(
            client.ConfirmMessageReceived, node, context.run_id
        ),
        return_type=Message,
        initial_backoff=0.1,
    )
    message.metadata.__dict__["_message_id"] = trees[0].object_id
    return message


if __name__ == "__main__":
    main(Site(Path(sys.argv[1])), *sys.argv[2:])
