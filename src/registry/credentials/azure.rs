//! Azure Container Registry, through Microsoft Entra Workload ID. The Pod's token is exchanged for an Entra
//! token, and that for a refresh token of the registry.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::Method;
use serde_json::Value;
use url::form_urlencoded::Serializer;

use super::login::IssuedLogin;
use super::{CredentialContext, Login, cloud};
use crate::config::Azure;
use crate::registry::challenge::MAX_TOKEN_BYTES;
use crate::registry::host::{RegistryHost, RegistryRequest};
use crate::registry::throttle::ANONYMOUS;

pub const HOLDER: &str = "the Azure identity";
/// The user name that tells ACR that the password is a refresh token.
const USER: &str = "00000000-0000-0000-0000-000000000000";
/// This scope is for registries only, so that the registry gets no token that is valid for the rest of Azure.
const SCOPE: &str = "https://containerregistry.azure.net/.default";
/// The lifetime to assume for a refresh token with no `exp`. ACR's last three hours.
const LIFE: Duration = Duration::from_secs(3600);

pub async fn login(settings: &Azure, context: &CredentialContext, host: &RegistryHost) -> IssuedLogin {
    let setting = |given: Option<&str>, name: &str| {
        given.or_else(|| context.variable(name)).map(str::to_owned).ok_or_else(|| {
            format!(
                "{name} is not set; label landfall's Pod azure.workload.identity/use, and annotate its \
                 ServiceAccount with azure.workload.identity/client-id"
            )
        })
    };
    let client = setting(settings.client_id.as_deref(), "AZURE_CLIENT_ID")?;
    let tenant = setting(settings.tenant_id.as_deref(), "AZURE_TENANT_ID")?;
    let file = setting(None, "AZURE_FEDERATED_TOKEN_FILE")?;
    // The file is read each time, because the kubelet replaces the token before it expires.
    let assertion =
        tokio::fs::read_to_string(&file).await.map_err(|error| format!("cannot read {file}: {error}"))?;

    let authority = context.variable("AZURE_AUTHORITY_HOST").unwrap_or("https://login.microsoftonline.com");
    let grant = form(&[
        ("grant_type", "client_credentials"),
        ("client_id", &client),
        ("scope", SCOPE),
        ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
        ("client_assertion", assertion.trim()),
    ]);
    let request =
        http::Request::post(format!("{}/{tenant}/oauth2/v2.0/token", authority.trim_end_matches('/')))
            .header("content-type", "application/x-www-form-urlencoded")
            .body(grant.into_bytes())
            .map_err(|_| "AZURE_AUTHORITY_HOST and the tenant make no URL")?;
    let reply =
        cloud::json("Microsoft Entra", cloud::send(request, host.limits.request_timeout).await?, "error")
            .map_err(|why| {
                format!("{why}; check the identity's federated credential for landfall's ServiceAccount")
            })?;
    exchange(host, &tenant, reply["access_token"].as_str().ok_or("Microsoft Entra gives no token")?).await
}

async fn exchange(host: &RegistryHost, tenant: &str, access_token: &str) -> IssuedLogin {
    let grant = form(&[
        ("grant_type", "access_token"),
        ("service", &host.name),
        ("tenant", tenant),
        ("access_token", access_token),
    ]);
    let limit = Some((MAX_TOKEN_BYTES, host.unavailable("its reply is too large")));
    let request = RegistryRequest {
        method: Method::POST,
        form: Some(grant),
        ..RegistryRequest::get("application/json", limit)
    };
    let sent = async { host.send(ANONYMOUS, &host.url("oauth2/exchange")?, &request, None).await };
    let reply = sent.await.map_err(|error| error.to_string())?;
    let reply = cloud::json("the registry's token exchange", (reply.status, reply.body), "error")
        .map_err(|why| format!("{why}; give the identity the role AcrPull"))?;
    let token = reply["refresh_token"].as_str().ok_or("the registry's token exchange gives no token")?;
    Ok((Login::password(HOLDER, USER, token), life(token).unwrap_or(LIFE)))
}

fn form(pairs: &[(&str, &str)]) -> String {
    Serializer::new(String::new()).extend_pairs(pairs).finish()
}

fn life(token: &str) -> Option<Duration> {
    let claims: Value = jsonwebtoken::dangerous::insecure_decode_claims(token).ok()?;
    Timestamp::from_second(claims["exp"].as_i64()?).ok()?.duration_since(Timestamp::now()).try_into().ok()
}
