"""The roles that the settings give."""

from functools import lru_cache

from stream.config.conditions import Bound
from stream.config.settings import NUMBER_ROLES, Settings
from stream.formats.values import MOST_FIELDS
from stream.pipeline.fields.names import among, covers, same_name
from stream.pipeline.roles import Role

BY_SETTINGS = "by the settings"


@lru_cache(maxsize=4 * MOST_FIELDS)
def given_role(name: str, settings: Settings) -> tuple[Role, str] | None:
    """The role that the settings leave no doubt about, with its reason. It holds from the field's first value."""
    if any(same_name(name, part) for part in settings.key_fields):
        return Role.KEY, ""
    chosen = chosen_role(name, settings)
    left_out = among(name, (*settings.ignore, *settings.keep)) or (settings.fields and not among(name, settings.fields))
    unscored = left_out or chosen is Role.IGNORED or settings.aggregates
    if among(name, settings.inputs):
        bounded = among(name, (clause.field for clause in settings.condition if isinstance(clause, Bound)))
        scored_as = chosen or (Role.NUMBER if bounded else Role.CATEGORY if settings.fields else None)
        return (Role.INPUT if unscored or not scored_as else scored_as), ""
    if unscored:
        return Role.IGNORED, BY_SETTINGS
    # The summary of a category in a window needs its sample.
    return (chosen, "") if chosen and not (chosen is Role.CATEGORY and settings.window) else None


def chosen_role(name: str, settings: Settings) -> Role | None:
    """By --role."""
    role = next((role for wanted, role in settings.roles if covers(wanted, name)), None)
    return None if role is None else Role.NUMBER if role in NUMBER_ROLES else Role(role)
