"""Every event the daemon reports. Numbers go down the link, so they are never reused."""

from enum import IntEnum
from typing import Literal

Severity = Literal["info", "warning", "error"]


class EventCode(IntEnum):
    """The hundreds name the part, and the rest the severity: 1–29, 30–59 and 60–99."""

    DAEMON_STARTED = 101
    PROCESS_EXITED = 130
    PROCESS_HUNG = 131
    BAD_MESSAGE = 132
    BAD_SETTING = 160

    CAMERA_CONNECTED = 201
    CAMERA_FINISHED = 202
    CAMERA_LOST = 230
    ODOMETRY_RESET = 231
    CAMERA_FROZEN = 232

    FRAMES_EVICTED = 301
    FRAME_DROPPED = 330
    FRAME_SET_ASIDE = 331
    STORE_FULL = 360
    STATE_DAMAGED = 361

    MODEL_ACTIVATED = 401
    PERCEPTION_RESTORED = 402
    PERCEPTION_DOWN = 460

    PASS_PLANNED = 501
    PLANNING_CUT_OFF = 530
    BUDGET_TOO_SMALL = 531
    FILE_REFUSED = 532
    SELECTION_FAILED = 560

    PASS_OPENED = 601
    PASS_CLOSED = 602
    COMMAND_DONE = 603
    COMMAND_REFUSED = 630
    UPLINK_REJECTED = 631
    CLOCK_JUMPED = 632
    PLAN_MISSING = 633
    LINK_FAILED = 660

    POSITION_FIXED = 701
    NO_FIX = 702
    FIX_REJECTED = 730
    PANORAMA_SKIPPED = 731

    RECORDING_FAILED = 860

    @property
    def severity(self) -> Severity:
        return ("info", "warning", "error", "error")[self % 100 // 30]
