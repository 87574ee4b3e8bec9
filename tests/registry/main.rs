//! The registry client, the scanner and the webhook server, against stand-ins: for vendors and clouds that
//! cannot run here, and for faults that no real registry has on demand. The lab has Gitea and Distribution.

mod choosing;
mod clouds;
mod cost;
mod credentials;
mod defaults;
mod hints;
mod limits;
mod protocol;
mod pubsub;
mod reuse;
mod routing;
mod scanner;
mod senders;
mod signatures;
mod stand_in;
mod tags_command;
mod vendors;
mod webhook_server;
