"""From a desk's folder to everything that the pipeline needs. Dependencies are wired here."""

from dataclasses import dataclass
from typing import Any

from shortrein.core.classification import ASIDE, UNKNOWN
from shortrein.core.errors import DeskError
from shortrein.desk.bundle import Bundle, bundle_of
from shortrein.desk.code import import_desk
from shortrein.desk.config import Config
from shortrein.desk.definition import Desk
from shortrein.desk.kit import Kit
from shortrein.desk.settings import ReplySettings
from shortrein.models.encoder import load_encoder
from shortrein.routing.router import Router
from shortrein.routing.settings import RoutingSettings
from shortrein.routing.training import desk_classifier
from shortrein.tools.budget import Budget
from shortrein.tools.selector import Selector


@dataclass(frozen=True)
class LoadedDesk:
    config: Config
    desk: Desk[Any]
    router: Router
    selector: Selector
    budget: Budget
    replies: ReplySettings
    bundle: Bundle


def load_desk(config: Config) -> LoadedDesk:
    routing = config.section("routing", RoutingSettings)
    budget = config.section("budget", Budget)
    replies = config.section("replies", ReplySettings)
    build, code_hash = import_desk(config)
    local = config.path(routing.encoder)
    encoder = load_encoder(str(local) if local.is_dir() else routing.encoder)
    desk = build(Kit(config, encoder))
    config.refuse_unknown_names()

    classifier = desk_classifier(config.root, config.path(routing.examples), encoder)
    if strangers := set(classifier.header.labels) - {*desk.intents, UNKNOWN, ASIDE}:
        raise DeskError(f"The router has labels that the desk does not know: {', '.join(sorted(strangers))}.")
    bundle = bundle_of(
        desk,
        code=code_hash,
        encoder=encoder.digest if encoder else None,
        router={"weights": classifier.digest, "threshold": routing.threshold},
        budget=budget.model_dump(mode="json"),
        replies=replies.model_dump(mode="json"),
    )
    router = Router(classifier, desk.intents, routing.threshold)
    return LoadedDesk(config, desk, router, Selector(encoder), budget, replies, bundle)
