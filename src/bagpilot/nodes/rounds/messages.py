"""The message on `assignment`: a line of JSON, then the bytes of the policy that it is for."""

from io import BytesIO

from pydantic import ValidationError

from bagpilot.errors import BagpilotError
from bagpilot.policy.assignment import Assignment
from bagpilot.policy.base import Policy, read_policy


def pack(assignment: Assignment, policy: bytes) -> bytes:
    return assignment.model_dump_json().encode() + b"\n" + policy


def unpack(message: bytes) -> tuple[Assignment, Policy | None]:
    line, _, content = message.partition(b"\n")
    try:
        assignment = Assignment.model_validate_json(line)
    except ValidationError:
        raise BagpilotError("the message on 'assignment' is none") from None
    if assignment.kind not in ("try", "run"):
        return assignment, None
    return assignment, read_policy(BytesIO(content), "the message on 'assignment'")
