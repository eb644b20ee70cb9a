//! Range queries to Prometheus, whether Azure Monitor's or any other.

use reqwest::Method;
use serde_json::Value;
use url::Url;

use super::http::{Http, Reply, parse_roots};
use super::retry::RetryPolicy;
use super::text::shortened;
use super::{ApiError, Client, Deadline, Error, Secret};

/// Each cloud's Resource Manager, with the domain of its Azure Monitor workspaces.
const MONITOR_DOMAINS: [(&str, &str); 3] = [
    ("management.azure.com", "prometheus.monitor.azure.com"),
    ("management.usgovcloudapi.net", "prometheus.monitor.azure.us"),
    ("management.chinacloudapi.cn", "prometheus.monitor.azure.cn"),
];

/// One server.
#[derive(Clone)]
pub struct Prometheus {
    pub endpoint: Url,
    pub bearer_token: Option<Secret>,
    /// In PEM.
    pub ca_certificate: Option<String>,
}

impl Prometheus {
    /// The base address in `text`, or why it is none.
    pub fn parse_endpoint(text: &str) -> Result<Url, String> {
        let url =
            Url::parse(text.trim()).ok().filter(|it| ["http", "https"].contains(&it.scheme()));
        let url = url.ok_or("An endpoint begins with https:// or http://.")?;
        let is_bare = url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.fragment().is_none();
        is_bare
            .then_some(url)
            .ok_or_else(|| "An endpoint has no user name, password, query or fragment.".to_owned())
    }

    pub fn is_certificate(pem: &str) -> bool {
        parse_roots(pem.as_bytes()).is_some()
    }

    /// Whether it is an Azure Monitor workspace, of any cloud.
    pub fn is_workspace(&self) -> bool {
        MONITOR_DOMAINS.iter().any(|(_, domain)| self.is_under(domain))
    }

    fn is_under(&self, domain: &str) -> bool {
        self.endpoint.domain().is_some_and(|own| own.ends_with(&format!(".{domain}")))
    }

    /// The scope of an Azure token for it, if it is a workspace in the cloud of `resource_manager`.
    fn azure_scope(&self, resource_manager: &Url) -> Option<String> {
        let (_, domain) =
            MONITOR_DOMAINS.iter().find(|it| Some(it.0) == resource_manager.domain())?;
        (self.is_under(domain)
            && self.endpoint.scheme() == "https"
            && self.endpoint.port().is_none())
        .then(|| format!("https://{domain}/.default"))
    }

    fn query_url(&self) -> Url {
        let mut url = self.endpoint.clone();
        url.set_path(&format!("{}/api/v1/query_range", url.path().trim_end_matches('/')));
        url
    }
}

impl Client {
    /// The body of a successful reply. The times are in Unix milliseconds.
    pub async fn query_range(
        &self,
        server: &Prometheus,
        query: &str,
        [start, end, step]: [i64; 3],
        deadline: &Deadline,
    ) -> Result<Value, Error> {
        let session = self.session(deadline).await?;
        let http = match &server.ca_certificate {
            Some(pem) => session.http.trusting(pem)?,
            None => session.http.clone(),
        };
        let token =
            match (&server.bearer_token, server.azure_scope(&session.cloud.resource_manager)) {
                (Some(_), _) if server.endpoint.scheme() != "https" => {
                    return Err(Error::Setup("a bearer_token is sent only over HTTPS".to_owned()));
                }
                (Some(own), _) => Some(own.clone()),
                (None, Some(scope)) => Some(self.token(&scope, deadline).await?),
                (None, None) => None,
            };
        token.iter().for_each(|token| http.redactor.learn(token));
        let [start, end, step] =
            [start, end, step].map(|it| format!("{}.{:03}", it / 1000, it % 1000));
        let form = [("query", query), ("start", &start), ("end", &end), ("step", &step)];
        let mut retry = self.retry(deadline);
        loop {
            let request = http.request(Method::POST, server.query_url()).form(&form);
            let request = token.iter().fold(request, |it, token| it.bearer_auth(token.expose()));
            let error =
                match deadline.run(http.send(request)).await?.and_then(|it| outcome(&it, &http)) {
                    Ok(body) => return Ok(body),
                    Err(error) => error,
                };
            // A server that is down is a verdict, which the next look may change.
            let is_lasting = RetryPolicy::for_fault(&error) == RetryPolicy::None;
            retry
                .wait(if is_lasting { RetryPolicy::None } else { RetryPolicy::Brief }, error)
                .await?;
        }
    }
}

fn outcome(reply: &Reply, http: &Http) -> Result<Value, Error> {
    let body = reply.object().unwrap_or_default();
    match (body["status"].as_str(), body["errorType"].as_str(), body["error"].as_str()) {
        (Some("success"), ..) if reply.is_success() => Ok(body),
        (_, Some(code), Some(message)) => {
            let [code, message] = [code, message].map(|it| shortened(&http.redactor.clean(it)));
            Err(Error::Api(Box::new(ApiError {
                status: Some(reply.status),
                code,
                message,
                ..ApiError::default()
            })))
        }
        _ if reply.is_success() => Err(reply.unexpected("the body is not one of Prometheus")),
        _ => Err(reply.arm_error()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_azure_token_is_only_for_a_workspace_of_the_same_cloud() {
        let scope = |manager: &str, endpoint: &str| {
            let endpoint = Prometheus::parse_endpoint(endpoint).unwrap();
            let server = Prometheus { endpoint, bearer_token: None, ca_certificate: None };
            server.azure_scope(&format!("https://{manager}").parse().unwrap())
        };
        let (public, workspace) =
            ("management.azure.com", "https://a-1.eastus.Prometheus.monitor.azure.com");
        assert_eq!(
            scope(public, workspace).unwrap(),
            "https://prometheus.monitor.azure.com/.default"
        );
        let in_china = scope("management.chinacloudapi.cn", &workspace.replace(".com", ".cn"));
        assert_eq!(in_china.unwrap(), "https://prometheus.monitor.azure.cn/.default");
        for other in [
            workspace.replace(".com", ".cn"),
            workspace.replace("https", "http"),
            workspace.replace(".Prometheus", "prometheus"),
            format!("{workspace}.example.com"),
            format!("{workspace}:8443"),
        ] {
            assert_eq!(scope(public, &other), None, "{other}");
        }
        assert_eq!(scope("127.0.0.1:8443", workspace), None);
    }
}
