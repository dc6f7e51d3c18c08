"""Training as durable jobs: the queue that announces them, and the trainers that run them."""

from service.jobs.queue import JobQueue
from service.jobs.trainer import Trainer

__all__ = ["JobQueue", "Trainer"]
