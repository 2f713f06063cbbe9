"""Secrets are replaced and all else is left alone. The fakes are joined from pieces, so that no scanner flags them."""

import json
import random
import re
import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wrapclaude.text.quote import inert
from wrapclaude.text.redact import REDACTED, cleaner, providers, redact

REJECTED = "The user doesn't want to proceed with this tool use."
BEGIN, END = ("-----" + word + " RSA PRIVATE " + "KEY-----" for word in ("BEGIN", "END"))


def fake(length, alphabet=providers.ALNUM):
    characters = re.findall(f"[{alphabet}]", string.printable.replace("=", ""))
    pick = random.Random(length)
    return "".join(pick.choices(characters, k=length - 1)) + "7"


WORD, MIXED, KEY, HEX = "letmein", "Tr0ub4" + "dor", fake(40), fake(32, "0-9a-f")

# In each shape, § is where the secret stands.
ANY_PASSWORD = [
    "DB_PASSWORD=§", "export PGPASSWORD='§'", "MYSQL_PWD=§ mysql", "docker run -e REDIS_PASS=§ redis",
    "ENV DB_PASSWORD §", '{"password": "§"}', "  password: §", "  POSTGRES_PASSWORD: §", "password = §",
    "spring.datasource.password=§", "'password' => '§',", 'password := "§"', 'password: str = "§"',
    'const dbPassword = "§";', '$env:DB_PASSWORD = "§"', "config['password'] = '§'", "define('DB_PASSWORD', '§');",
    'source.setPassword("§");', "password: |\n  §", 'os.getenv("DB_PASSWORD", "§")', "app --password § --verbose",
    "app --password=§", "app --db-password '§'", "keytool -storepass § -list", '["app", "--password", "§"]',
    "java -Djavax.net.ssl.keyStorePassword=§ -jar a.jar", "mysql -u root -p§ shop", "mysqldump -h db \\\n  -p'§' shop",
    "curl -u admin:§ https://example.com", "curl -sSu 'admin:§' example.com", "curl --user admin:§ example.com",
    "sshpass -p § ssh -p 22 host", "docker login -u me -p § example.com", "redis-cli -h cache -a § ping",
    "sqlcmd -S db -U sa -P '§'", "mongosh -u me -p §", "ldapsearch -x -w § -b dc=x",
    "openssl pkcs12 -passin pass:§ -in a.p12", "unzip -P § a.zip", "smbclient //host/share -U me%§",
    "kubectl create secret generic db --from-literal=password=§", "gh secret set DB_PASSWORD --body '§'",
    "postgres://app:§@db.example.com/x", "redis://:§@cache:6379", "https://example.com/login?user=me&password=§&next=1",
    "app:§@tcp(db:3306)/shop", "jdbc:oracle:thin:scott/§@db:1521", "Server=db;User Id=sa;Password=§;Encrypt=true",
    "Driver={SQL Server};Uid=sa;Pwd=§;", "Server=db;Uid=sa;Pwd=§", "jdbc:sqlserver://db;user=sa;password=§;",
    "jdbc:mysql://db/x?user=me&password=§", "<password>§</password>", '<wsse:Password Type="text">§</wsse:Password>',
    "<password><![CDATA[§]]></password>", '<add key="DbPassword" value="§"/>', '<user name="me" password="§"/>',
    '<property name="password">§</property>', "<key>Password</key>\n<string>§</string>",
    "<name>db.password</name>\n  <value>§</value>", "machine example.com login me password §",
    "machine example.com\n  login me\n  password §", "db.example.com:5432:shop:app:§", "*:*:*:postgres:§",
    "requirepass §", "- name: DB_PASSWORD\n  value: §", '{"name": "DB_PASSWORD", "value": "§"}',
    "ParameterKey=DBPassword,ParameterValue=§", "apiVersion: v1\nkind: Secret\nstringData:\n  anything: §",
    "CREATE USER 'me'@'%' IDENTIFIED BY '§';", "ALTER ROLE app WITH PASSWORD '§';",
    "create user me identified with caching_sha2_password by '§';", "CREATE LOGIN me WITH PASSWORD = N'§';",
    'echo "§" | docker login -u me --password-stdin', "htpasswd -b .htpasswd me §", "mysqladmin -u root password '§'",
    "ConvertTo-SecureString '§' -AsPlainText", 'get(url, auth=("me", "§"))', 'smtp.login(user, "§")', 'psk="§"',
    'DriverManager.getConnection(url, "root", "§")', "SET PASSWORD FOR me = '§';", 'char password[] = "§";',
    '<add value="§" key="Password"/>', '{"name": "DB_PASSWORD", "type": "PLAINTEXT", "value": "§"}',
]  # fmt: skip
ANY_KEY = [
    "vault login §", "define('NONCE_SALT', '§');", "next=%2Fa%3Ftoken%3D§%26b%3D1", "https://mainnet.infura.io/v3/§",
    'export API_TOKEN="§"', "SENTRY_KEY=§", "aws_secret_access_key = §", "apiKey: '§',", "app --token=§",
    "app --api-key §", "aws configure set aws_secret_access_key §", "npm config set //registry.npmjs.org/:_authToken §",
    "//registry.npmjs.org/:_authToken=§", "_auth=§", '{"auths": {"example.com": {"auth": "§"}}}',
    "    client-key-data: §", "    token: §", "curl -H 'X-Api-Key: §' example.com", "PRIVATE-TOKEN: §",
    "Authorization: Bearer §", "Proxy-Authorization: Basic §", '"Authorization": "§"', "Ocp-Apim-Subscription-Key: §",
    "Cookie: theme=dark; sid=§", "Set-Cookie: session=§; Path=/; HttpOnly", "curl -b 'sid=§' example.com",
    "curl -u §: example.com", "https://example.com/a?token=§&b=1", "https://example.com/a?sv=2024&sig=§",
    "https://example.com/a?X-Amz-Signature=§", "https://example.com/maps?key=§", "https://example.com/#access_token=§",
    "https://§@github.com/org/repo.git", "https://§@o1.ingest.sentry.io/2", "https://§:x-oauth-basic@example.com",
    "https://discord.com/api/webhooks/§", "https://hooks.slack.com/services/§",
    "https://a.webhook.office.com/webhookb2/§", "AccountName=a;AccountKey=§;EndpointSuffix=core.windows.net",
    "Endpoint=sb://a/;SharedAccessKey=§", '<add key="ApiKey" value="§" />', "The API token is § for now",
    "API_KEY_PROD=§", "GITHUB_PAT=§",
]  # fmt: skip
AWKWARD = [
    "/K7MDENG+bPx" + "RfiCY9", "/hunter2", "(x9!kd)f", "p[a]ss{1}z", "[x9!kd]f", "{a1}b2c3", "Xk9(mP2", "$uper$3cret",
    "<x9!kd", "*x9kd2z", "p@ss#w0rd", "%x9kd2z",
]  # fmt: skip
SHAPES = [(shape, secret) for shape in ANY_PASSWORD for secret in (WORD, MIXED)]
SHAPES += [(shape, secret) for shape in ANY_KEY for secret in (KEY, HEX)]
SHAPES += [
    (shape, secret)
    for shape in ("DB_PASSWORD=§", "password: §", '"password": "§"', "app --password '§'", "Uid=a;Pwd=§;")
    for secret in AWKWARD
]
SHAPES += [
    ("redis://:§@cache:6379", "p@ss!word"), ("postgres://app:§@db/x", "a/b+c1"), ("SECRET_KEY='§'", "insecure-a!b(c"),
    ('passphrase = "§"', "correct horse battery staple"), ("Uid=a;Pwd=§;Port=1", "{a;b1c2}"),
    ("my password is §", MIXED), ("Uid=a;Password=§;Port=1", "two words"), ("host=db password=§ port=1", MIXED),
    ("client-key-data: §", fake(3000)), ("https://api.telegram.org/bot§/getMe", "123456789:" + "AA" + fake(33)),
    ("§", HEX + "-us" + "12"), ("§", ".".join(["eyJ" + "hbGciOiJI", "eyJ" + "zdWIiOiIx", "c2lnbmF0dXJl"])),
    ("§", "SK" + HEX), ("§", fake(14) + ".atlas" + "v1." + fake(67)), ("§", "abc8" + "Q~" + fake(34)),
    ("§", "1/" + "/0" + fake(60)), ("§", "M" + fake(25) + ".G" + fake(5) + "." + fake(38)),
    ("§", "pat" + fake(14) + "." + HEX * 2),
    ("KEY=§", KEY),
]  # fmt: skip

VIEWS = {
    "as it is": lambda text: text,
    "read": lambda text: "".join(f"{n:6}→{line}\n" for n, line in enumerate(text.split("\n"), 9)),
    "read with tabs": lambda text: "".join(f"{n}\t{line}\n" for n, line in enumerate(text.split("\n"), 9)),
    "grep": lambda text: "".join(f"etc/app.conf:{n}:{line}\n" for n, line in enumerate(text.split("\n"), 9)),
    "added": lambda text: "@@ -1 +1 @@\n+" + text.replace("\n", "\n+") + "\n",
    "removed": lambda text: "@@ -1 +1 @@\n-" + text.replace("\n", "\n-") + "\n",
    "CRLF": lambda text: f"first\n{text}\nlast".replace("\n", "\r\n"),
    "JSON": lambda text: json.dumps({"output": f"first\n{text}\nlast"}),
}


@pytest.mark.parametrize("view", VIEWS)
def test_the_secret_and_nothing_else_is_replaced(view):
    def shown(shape, secret):
        return VIEWS[view](shape.replace("§", secret))

    results = [(redact(shown(shape, secret)), shown(shape, REDACTED)) for shape, secret in SHAPES]
    assert [got for got, wanted in results if got != wanted] == []


@pytest.mark.parametrize("around", ["§", "see (§).", "-§", "a%20§", '"a\\n§"', "x_§", "a.b/§ c"])
def test_each_providers_token_is_replaced_wherever_it_stands(around):
    tokens = [
        prefix + fake(max(each.shortest, 20), each.alphabet)
        for each in providers.FORMATS
        for prefix in each.prefixes.split()
    ]
    assert [token for token in tokens if redact(around.replace("§", token)) != around.replace("§", REDACTED)] == []


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(
    "lines",
    [
        [BEGIN, fake(64), fake(63), "MIIEow==", END],
        [BEGIN, "Proc-Type: 4,ENCRYPTED", "", fake(64), fake(63)],
        ["Private-Lines: 2", fake(64), "MIIEow==", "Private-MAC: 00"],
    ],
    ids=["whole", "cut short", "PuTTY"],
)
def test_the_body_of_a_private_key_is_replaced(lines, view):
    result = redact(VIEWS[view]("\n".join(lines)))
    assert lines[0] in result and not [part for part in (fake(64), fake(63), "MIIEow") if part in result]


ORDINARY = [
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8", "token = lexer.next_token()", "password: str",
    "max_tokens=20000", "MAX_TOKENS=20000", 'API_KEY = os.environ["API_KEY"]', "API_KEY=${API_KEY}",
    "Auth{Username: user, Password: pass}[1]", "password=password2_field,", "http://localhost:8080/a@b",
    "git@example.com:org/repo.git", "task-0123456789abcdefghijklmn", 'cache_key = "0123456789abcdef0123"',
    "secret = config.secret2", "sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    '"password": "Enter your password"', f'if line == "{BEGIN}":', "https://${USER}:${PASS}@host/",
    "self.token = base64_encoded_value_1", "PWD=/home/x", f'"integrity": "sha512-{fake(86, providers.ALNUM + "+/")}=="',
    '"js-tokens": "^4.0.0",', '"jsonwebtoken": "^9.0.2",', "golang.org/x/oauth2 v0.21.0 h1:" + fake(43) + "=",
    "mkdir -p build/out", "ssh -p 2222 host", "mysql -u root -p shop", "docker run -p 8080:80 -u 1000:1000 mysql",
    "docker login --password-stdin example.com", "git push -u origin main",
    "  --password PASSWORD  the password to use", "Pass the --token flag.", "PASSWORD_FILE=/run/secrets/db",
    "DB_PASSWORD=/run/secrets/db", "GOOGLE_APPLICATION_CREDENTIALS=./service-account.json",
    "password: ${{ secrets.DB }}", "<password>${env.DB_PASSWORD}</password>", '<input type="password" name="password">',
    "API_KEY=<your key>", 'print("password: " + password + "!")', 'fields = ("password", "email")',
    'apiKey: "OPENAI_API_KEY",', "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:",
    "hf_hub_download_with_progress_bar_and_retries", "Each row is identified by 'id'.", "The password is required.",
    "credentials: 'include'", "--- PASS: TestLogin2 (0.01s)", "password = hashlib.sha256(raw).hexdigest()",
    "https://example.com/search?q=token&page=2", "password: SecretStr", f"PUBLIC_KEY={KEY}",
    f'"nextPageToken": "{KEY}"', "Authorization: Bearer $TOKEN", "Set-Cookie: theme=dark; Path=/admin",
    '"arn:aws:secretsmanager:*:*:secret:events!*"', '"arn:aws:logs:*:*:log-group:app-*"',
    "private_key: Ed25519PrivateKey", '"result_key": "LocalGatewayRouteTableVpcAssociations"',
    "a/b.py,sha256=r8" + f"_{KEY},149", 'token = r"[a-z0-9]+"',
    "f({apiKey:A,maxRetries:3,model:K});this.secret=q,this.reset()", "git config user.signingkey=" + HEX,
    "The login form has a password field", "ssh://git@example.com:22/repo", "sk-learn-compatible-estimator-interface",
    "for item in secret\n    value = repr(value)", 'USER_PASSWD = "%s:%s" % pair',
]  # fmt: skip


@pytest.mark.parametrize("view", VIEWS)
def test_ordinary_code_hashes_and_lock_files_are_left_alone(view):
    assert [redact(text) for text in map(VIEWS[view], ORDINARY) if redact(text) != text] == []


@pytest.mark.parametrize(
    "arguments",
    [
        {"users": [{"db_password": "§"}], "host": "db.example.com"},
        {"env": [{"name": "DB_PASSWORD", "value": "§"}, {"name": "MODE", "value": "fast"}]},
        {"Parameters": [{"ParameterKey": "DBPassword", "ParameterValue": "§"}]},
        {"password": {"value": "§"}},
        {"argv": ["app", "--password", "§", "--verbose"]},
        {"command": "mysql", "args": ["-u", "root", "-p§", "shop"]},
        {"args": ["curl", "-u", "me:§", "example.com"]},
        {"args": ["aws", "configure", "set", "aws_secret_access_key", "§"]},
        {"args": ["sh", "-c", "DB_PASSWORD=§ ./run --fast"]},
        {"headers": {"Authorization": "§", "Cookie": "sid=§; theme=dark", "Accept": "text/html"}},
        {"headers": [["X-Api-Key", "§"]], "columns": ["password", "email"]},
        {"body": json.dumps({"client_secret": "§"}), "max_tokens": 20000, "key": "Enter"},
    ],
)
def test_a_secret_in_a_tools_arguments_is_replaced(arguments):
    def holding(secret):
        return json.loads(json.dumps(arguments, ensure_ascii=False).replace("§", secret).replace("\\\\u00a7", secret))

    assert cleaner(True)(holding(MIXED)) == holding(REDACTED)
    assert cleaner(False)(holding(MIXED)) == holding(MIXED)


def test_a_number_a_phrase_and_a_key_can_be_the_secret():
    given = {"password": 123456, "args": ["--password", "two words"], "ghp" + "_" + KEY: True}
    assert cleaner(True)(given) == {"password": REDACTED, "args": ["--password", REDACTED], REDACTED: True}


def all_that_is_written(ctx, home):
    written = ctx("summary", "--json") + Path(ctx("archive").strip()).read_text("utf-8")
    return written + "".join(path.read_text("utf-8") for path in home.rglob("*.json"))


def test_a_secret_is_in_nothing_that_we_write(t, ctx, home):
    texts = [shape.replace("§", secret) for shape, secret in SHAPES if secret in (MIXED, KEY)]
    texts += ["sk-ant-" + f"\x1b[1mapi03-{KEY}", f'"private_key": "{BEGIN}\\n{KEY}\\n']
    for text in texts:
        t.user(f"Use this:\n{text}")
        t.edit("settings.py", new=text)
        t.bash(text, text, failed=True)
    written = all_that_is_written(ctx, home)
    assert MIXED not in written and KEY not in written and REDACTED in written


def test_a_secret_that_only_its_key_gives_away_is_in_nothing_that_we_write(t, ctx, home):
    given = {"password": "Zq8vLp2x", "env": {"API_TOKEN": "Hh3vLp2xR7"}, "users": [{"db_password": "letmein"}]}
    t.tool("mcp__db__connect", given | {"host": "db.example.com"}, "refused", failed=True)
    t.tool("mcp__db__connect", given, REJECTED, failed=True, toolDenialKind="user")
    written = all_that_is_written(ctx, home)
    assert "vLp2x" not in written and "letmein" not in written and "db.example.com" in written


PIECES = sorted({piece for shape, _ in SHAPES for piece in re.split(r"(\W)", shape)} | {KEY, MIXED, BEGIN, "\\"})


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_what_is_not_replaced_is_kept_in_order(text):
    kept = map(re.escape, redact(text).split(REDACTED))
    assert re.fullmatch(".+".join(kept), text, re.S)


@given(st.text("/+()[]{}<>!@#%^&-_", min_size=1, max_size=2), st.integers(8, 300))
def test_a_generated_password_is_replaced_whatever_it_starts_with(signs, length):
    assert redact(f"DB_PASSWORD='{signs}9{fake(length)}'") == f"DB_PASSWORD='{REDACTED}'"


@pytest.mark.parametrize(
    "unit",
    [" ", "a", "sk-", "eyJ", "key=", "password=$", "token ", "://a:", " -p", "<token>", "cookie:a=", "\\", BEGIN],
)
def test_a_long_run_of_near_misses_is_got_through(unit):
    """In quadratic time, each of these would take from minutes to hours."""
    text = "password" + unit * (200_000 // len(unit))
    assert redact(f"{text}\nDB_PASSWORD={MIXED}").endswith(f"={REDACTED}")


def test_a_long_run_of_spaces_after_a_bracket_is_got_through():
    spaces = " " * 1_000_000
    assert inert(f"<{spaces}x <{spaces}/ system-reminder>") == f"<{spaces}x ‹{spaces}/ system-reminder>"
