//! Why a TLS handshake failed. Some of rustls's own messages hold the current time.

#[derive(Clone, Copy)]
pub enum Handshake {
    UnknownAuthority,
    Expired,
    OtherName,
    NeedsCertificate,
    NoTls,
}

impl Handshake {
    pub fn of(cause: &str) -> Option<Self> {
        let signs: [(&[&str], Self); 5] = [
            (&["UnknownIssuer", "CaUsedAsEndEntity", "BadSignature"], Self::UnknownAuthority),
            (&["certificate expired", "certificate not valid yet"], Self::Expired),
            (&["not valid for name"], Self::OtherName),
            (&["CertificateRequired", "BadCertificate", "UnknownCA"], Self::NeedsCertificate),
            (&["InvalidContentType"], Self::NoTls),
        ];
        signs
            .into_iter()
            .find(|(parts, _)| parts.iter().any(|part| cause.contains(part)))
            .map(|(_, failure)| failure)
    }

    pub fn cause(self) -> &'static str {
        match self {
            Self::UnknownAuthority => "its certificate is from no known authority",
            Self::Expired => "its certificate has expired, or is not valid yet",
            Self::OtherName => "its certificate is for another name",
            Self::NeedsCertificate => "it asks for a client certificate that it accepts",
            Self::NoTls => "it does not speak TLS",
        }
    }
}
