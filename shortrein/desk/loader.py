"""From a desk's folder to everything that the pipeline needs. Dependencies are wired here."""

from dataclasses import dataclass, replace
from typing import Any

from shortrein.core.classification import ASIDE, UNKNOWN
from shortrein.core.errors import DeskError
from shortrein.desk.bundle import Bundle, bundle_of
from shortrein.desk.code import import_desk
from shortrein.desk.config import Config
from shortrein.desk.definition import Desk
from shortrein.desk.kit import Kit
from shortrein.desk.settings import ReplySettings
from shortrein.escalation.adviser import load_adviser
from shortrein.models.cascade import Cascade
from shortrein.models.encoder import load_encoder
from shortrein.models.settings import ModelSettings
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
    models: Cascade | None = None


def load_desk(config: Config) -> LoadedDesk:
    routing = config.section("routing", RoutingSettings)
    budget = config.section("budget", Budget)
    replies = config.section("replies", ReplySettings)
    models = load_models(config)
    adviser = load_adviser(config.root) if models else None
    if models and adviser:
        models = replace(models, adviser=adviser)
    build, code_hash = import_desk(config)
    local = config.path(routing.encoder)
    encoder = load_encoder(str(local) if local.is_dir() else routing.encoder)
    desk = build(Kit(config, encoder))
    config.refuse_unknown_names()
    if strangers := set(replies.unreviewed) - set(desk.categories):
        known = ", ".join(desk.categories)
        raise DeskError(
            f"replies.unreviewed names {min(strangers)}, which is not a category. They are: {known}."
        )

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
        models=models.describe(desk.jobs) if models else None,
        **(adviser.ledger.in_bundle() if adviser else {}),
    )
    router = Router(classifier, desk.intents, routing.threshold)
    return LoadedDesk(config, desk, router, Selector(encoder), budget, replies, bundle, models)


def load_models(config: Config) -> Cascade | None:
    """None if no tier has a model."""
    settings = config.section("models", ModelSettings)
    for name in settings.tiers:
        if "api_key" in config.written.get("models", {}).get(name, {}):
            variable = f"SHORTREIN_MODELS__{name.upper()}__API_KEY"
            raise DeskError(f"desk.toml holds an API key. Remove it, and set {variable} instead.")
    recording = config.path(settings.recording) if settings.recording else None
    return Cascade.of(settings, recording) if settings.tiers else None
