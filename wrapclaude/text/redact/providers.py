"""The keys and tokens that have a known prefix. To cover another provider, add a row."""

from typing import NamedTuple

# What may follow a prefix, as the inside of a pattern's [...].
HEX = "0-9a-fA-F"
HEX_AND_DASHES = HEX + r"\-"
UPPER = "0-9A-Z"
ALNUM = "0-9A-Za-z"
WORD = ALNUM + "_"
URL_SAFE = WORD + r"\-"
DOTTED = URL_SAFE + "."
BASE64 = URL_SAFE + "+/="


class Format(NamedTuple):
    """A token is one of the prefixes, and then at least so many characters of the alphabet."""

    provider: str
    prefixes: str  # separated by spaces, and at least three characters each
    alphabet: str
    shortest: int


FORMATS = (
    # Models
    Format("Anthropic", "sk-ant-", URL_SAFE, 20),
    Format("OpenAI", "sk-proj- sk-svcacct- sk-admin- sk-None- sk-service-", URL_SAFE, 20),
    Format("OpenAI, DeepSeek and others", "sk-", URL_SAFE, 20),
    Format("OpenRouter", "sk-or-", URL_SAFE, 20),
    Format("Amazon Bedrock", "ABSK bedrock-api-key-", BASE64, 40),
    Format("Anyscale", "esecret_", ALNUM, 20),
    Format("Cerebras", "csk-", ALNUM, 40),
    Format("ElevenLabs and others", "sk_", ALNUM, 32),
    Format("Firecrawl", "fc-", HEX, 32),
    Format("Fireworks", "fw_", ALNUM, 22),
    Format("Groq", "gsk_", ALNUM, 30),
    Format("Hugging Face", "hf_ api_org_", ALNUM, 30),
    Format("Jina", "jina_", URL_SAFE, 40),
    Format("LangSmith", "lsv2_pt_ lsv2_sk_ ls__", WORD, 30),
    Format("LlamaCloud", "llx-", ALNUM, 40),
    Format("NVIDIA", "nvapi-", URL_SAFE, 40),
    Format("Perplexity", "pplx-", ALNUM, 40),
    Format("Pinecone", "pcsk_", WORD, 40),
    Format("Replicate", "r8_", URL_SAFE, 30),
    Format("RunPod", "rpa_", ALNUM, 40),
    Format("Tavily", "tvly-", URL_SAFE, 24),
    Format("Together", "tgp_v1_", URL_SAFE, 30),
    Format("Weights & Biases", "wandb_v1_", WORD, 40),
    Format("xAI", "xai-", WORD, 40),
    # Code and builds
    Format("GitHub", "ghp_ gho_ ghu_ ghs_ ghr_", WORD, 30),
    Format("GitHub, fine-grained", "github_pat_", WORD, 30),
    Format("GitLab", "glpat- gldt- glft- glimt- glagent- gloas- glsoat- glffct-", DOTTED, 20),
    Format("GitLab CI", "glrt- glrtr- glcbt- glptt- GR1348941", DOTTED, 20),
    Format("Atlassian", "ATATT ATCTT ATBB", URL_SAFE + "=", 24),
    Format("Bitbucket Data Center", "BBDC-", BASE64, 30),
    Format("Buildkite", "bkua_ bkaa_ bkct_ bkpt_", ALNUM, 30),
    Format("CircleCI", "CCIPAT_ CCIPRJ_", WORD, 30),
    Format("Endor Labs", "endr+", URL_SAFE, 16),
    Format("Octopus Deploy", "API-", UPPER, 26),
    Format("Snyk", "snyk_uat. snyk_sat.", DOTTED, 30),
    Format("SonarQube", "squ_ sqp_ sqa_ sqco_", ALNUM, 36),
    Format("Sourcegraph", "sgp_ sgd_ slk_", WORD, 40),
    # Packages
    Format("Artifactory", "AKCp cmVmdGtu", ALNUM, 50),
    Format("Clojars", "CLOJARS_", ALNUM, 50),
    Format("crates.io", "cio", ALNUM, 32),
    Format("Docker Hub", "dckr_pat_ dckr_oat_", URL_SAFE, 20),
    Format("npm", "npm_", ALNUM, 30),
    Format("NuGet", "oy2", ALNUM, 43),
    Format("PyPI", "pypi-AgE", URL_SAFE, 20),
    Format("RubyGems", "rubygems_", HEX, 40),
    # Clouds and hosts
    Format("AWS", "AKIA ASIA ABIA ACCA", UPPER, 16),
    Format("AWS session", "IQoJb3JpZ2lu FwoGZXIvYXdz FQoGZXIvYXdz", BASE64, 40),
    Format("AWS AppSync", "da2-", ALNUM, 26),
    Format("Amazon Marketplace", "amzn.mws.", HEX_AND_DASHES, 36),
    Format("Alibaba Cloud", "LTAI", ALNUM, 16),
    Format("Cloudflare", "cfut_ cfat_ cfk_", ALNUM, 40),
    Format("Cloudflare origin CA", "v1.0-", HEX_AND_DASHES, 100),
    Format("Deno Deploy", "ddp_ ddw_", ALNUM, 36),
    Format("DigitalOcean", "dop_v1_ doo_v1_ dor_v1_", HEX, 40),
    Format("Fly.io", "fo1_ fm1a_ fm1r_ fm2_", BASE64, 40),
    Format("Google API", "AIza", URL_SAFE, 30),
    Format("Google OAuth", "ya29. GOCSPX-", DOTTED, 20),
    Format("Heroku", "HRKU-", URL_SAFE, 30),
    Format("Netlify", "nfp_ nfc_ nfo_ nfu_ nfb_", ALNUM, 30),
    Format("OpenShift", "sha256~", URL_SAFE, 43),
    Format("Pulumi", "pul-", HEX, 40),
    Format("Render", "rnd_", ALNUM, 24),
    Format("Scalingo", "tk-us-", URL_SAFE, 40),
    Format("Tailscale", "tskey-", URL_SAFE, 20),
    Format("Tencent Cloud", "AKID", ALNUM, 32),
    Format("Vercel", "vcp_ vci_ vca_ vcr_ vck_ vercel_blob_rw_", WORD, 24),
    Format("Yandex Cloud", "AQVN y0_", URL_SAFE, 35),
    # Data
    Format("Aiven", "AVNS_", URL_SAFE, 15),
    Format("Confluent", "cflt", BASE64, 56),
    Format("Databricks", "dapi dose", HEX_AND_DASHES, 32),
    Format("MongoDB Atlas", "mdb_sa_sk_", URL_SAFE, 30),
    Format("Neon", "napi_", ALNUM, 40),
    Format("PlanetScale", "pscale_tkn_ pscale_pw_ pscale_oauth_", DOTTED, 30),
    Format("Prefect", "pnu_ pnb_", ALNUM, 36),
    Format("Supabase", "sbp_ sb_secret_", URL_SAFE, 22),
    Format("Xata", "xau_", ALNUM, 30),
    # Vaults
    Format("1Password", "ops_eyJ", BASE64, 40),
    Format("1Password secret key", "A3-", UPPER + r"\-", 36),
    Format("age", "AGE-SECRET-KEY-1", UPPER, 40),
    Format("Doppler", "dp.pt. dp.st. dp.ct. dp.sa. dp.scim. dp.audit.", DOTTED, 40),
    Format("HashiCorp Vault", "hvs. hvb. hvr.", URL_SAFE, 24),
    # Monitoring
    Format("Dynatrace", "dt0c01. dt0s01. dt0s02. dt0s16.", DOTTED, 60),
    Format("Grafana", "glsa_ glc_ eyJrIjoi", BASE64, 30),
    Format("Honeycomb", "hcaik_ hcxik_", ALNUM, 50),
    Format("New Relic", "NRAK- NRAA- NRII- NRIQ- NRRA- NRJS-", URL_SAFE, 19),
    Format("PostHog", "phx_ phs_", ALNUM, 40),
    Format("Rootly", "rootly_", HEX, 60),
    Format("Sentry", "sntrys_ sntryu_ sntrya_ sntryi_", BASE64, 40),
    # Payments and shops
    Format("Stripe, Clerk and others", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_", ALNUM, 16),
    Format("Stripe and Svix webhooks", "whsec_", BASE64, 24),
    Format("Braintree", "access_token$production$ access_token$sandbox$", ALNUM + "$", 40),
    Format("Duffel", "duffel_live_ duffel_test_", URL_SAFE, 40),
    Format("EasyPost", "EZAK EZTK", ALNUM, 50),
    Format("Flutterwave", "FLWSECK- FLWSECK_TEST-", URL_SAFE, 12),
    Format("Mercado Pago", "APP_USR-", HEX_AND_DASHES, 50),
    Format("Paddle", "pdl_live_apikey_ pdl_sdbx_apikey_", WORD, 40),
    Format("Plaid", "access-production- access-development- access-sandbox-", HEX_AND_DASHES, 36),
    Format("Razorpay", "rzp_live_ rzp_test_", ALNUM, 14),
    Format("Shippo", "shippo_live_ shippo_test_", HEX, 40),
    Format("Shopify", "shpat_ shpca_ shppa_ shpss_", HEX, 32),
    Format("Square", "sq0atp- sq0csp- sq0idp-", URL_SAFE, 22),
    Format("Square and Facebook", "EAA", URL_SAFE, 60),
    # Mail and chat
    Format("Slack", "xoxa- xoxb- xoxc- xoxd- xoxe- xoxe.xoxb- xoxe.xoxp- xoxo- xoxp- xoxr- xoxs- xapp-", URL_SAFE, 15),
    Format("Brevo", "xkeysib- xsmtpsib-", URL_SAFE, 60),
    Format("MailerSend", "mlsn.", HEX, 60),
    Format("Mailgun", "key-", ALNUM, 32),
    Format("Resend", "re_", WORD, 30),
    Format("SendGrid", "SG.", DOTTED, 33),
    # Other services
    Format("Adafruit", "aio_", ALNUM, 28),
    Format("Adobe", "p8e-", URL_SAFE, 32),
    Format("Apify", "apify_api_", ALNUM, 30),
    Format("Contentful", "CFPAT-", URL_SAFE, 40),
    Format("Dropbox", "sl.", DOTTED, 100),
    Format("Figma", "figd_ figu_ figo_", URL_SAFE, 36),
    Format("Frame.io", "fio-u-", URL_SAFE, 60),
    Format("HubSpot", "pat-na1- pat-na2- pat-eu1-", HEX_AND_DASHES, 36),
    Format("Intra 42", "s-s4t2ud- s-s4t2af-", HEX, 60),
    Format("Linear", "lin_api_ lin_oauth_", ALNUM, 32),
    Format("Mapbox", "sk.eyJ", DOTTED, 40),
    Format("Notion", "ntn_ secret_", ALNUM, 40),
    Format("Postman", "PMAK-", HEX_AND_DASHES, 50),
    Format("ReadMe", "rdme_", ALNUM, 60),
    Format("Salesforce", "5Aep861", DOTTED + "=", 60),
    Format("Typeform", "tfp_", DOTTED, 40),
)

# Those that a prefix and an alphabet cannot describe: what each can start with, and a verbose pattern of the whole.
IRREGULAR = (
    ("JSON Web Token", "eyJ", r"eyJ [\w-]{8,1000}+ \. e[wy][\w-]{8,}+ (?: \.[\w-]*+ )?"),
    ("JSON Web Token, encrypted", "eyJ", r"eyJ [\w-]{8,400}+ \. [\w-]{0,700}+ \. [\w.-]{40,}+"),
    ("Airtable", "pat", r"pat [A-Za-z0-9]{14} \. [0-9a-f]{64}"),
)

# Those whose fixed part is not at the start: that part, and a verbose pattern of the whole.
MARKED_INSIDE = (
    ("Terraform Cloud", ".atlasv1.", r"[A-Za-z0-9]{14} \.atlasv1\. [\w=-]{40,}"),
    ("Microsoft Entra", "Q~", r"(?<![\w~.]) [\w~.-]{3} \dQ~ [\w~.-]{31,34} (?![\w~.-])"),
    ("Azure", "JQQJ9", r"[A-Za-z0-9]{52} JQQJ9 [A-Za-z0-9]{27,}"),
    ("Mailchimp", "-us", r"\b [0-9a-f]{32} -us \d{1,2} \b"),
    ("Telegram", ":AA", r"(?<!\d) \d{6,12} :AA [\w-]{30,}"),
    ("Twilio", "SK", r"\b SK [0-9a-f]{32} \b"),
    ("Discord", ".G", r"\b [MNO][\w-]{23,27} \.G[\w-]{5} \. [\w-]{27,}"),
    ("Google refresh token", "//0", r"\b 1//0 [\w-]{40,}"),
)
