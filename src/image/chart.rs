//! A Helm chart's repository.

/// Where a chart is published.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ChartAddress {
    /// As the Application or its files spell it.
    pub url: String,
    pub name: String,
    /// Whether `url` is the chart itself, as in an `oci://` source, and not its repository.
    pub is_artifact: bool,
    /// `None` where only its identity matters.
    pub reader: Option<ChartReader>,
}

/// What decides which of Argo CD's logins may list a chart.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ChartReader {
    pub project: String,
    /// The Application's namespace, if it is not Argo CD's.
    pub tenant: Option<String>,
    pub is_own_source: bool,
}
