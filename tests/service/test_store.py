import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import select, text

from copyhunt.errors import InputError
from copyhunt.service.database import Database, open_database
from copyhunt.service.models import Base, Token
from copyhunt.service.tokens import create_token, find_token


def test_migrations_produce_the_models_schema(either_database):
    with open_database().engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_store_from_a_newer_release_is_refused_untouched(either_database):
    database = open_database()
    with database.writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer copyhunt"):
        open_database()
    with database.reading() as session:
        assert session.scalar(text("SELECT version_num FROM alembic_version")) == "9999"


def test_only_a_tokens_hash_is_stored():
    with open_database().writing() as session:
        secret = create_token(session, "read", "someone")
        assert secret not in str(session.execute(select(Token.__table__)).all())
        assert (find_token(session, secret).scope, find_token(session, secret + "x")) == (
            "read",
            None,
        )


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("nonsense", "is not a URL"),
        ("mysql://host/db", "only SQLite and PostgreSQL"),
        ("sqlite:////no/such/file", "cannot open"),
    ],
)
def test_a_bad_database_url(url, message):
    with pytest.raises(InputError, match=message):
        Database(url)
