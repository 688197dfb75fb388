//! Runs one command under bubblewrap, in a workspace that is gone afterwards.

use std::time::Duration;

use ci_heal_sandbox::{
    Backend, Command, Exit, Sandbox, Session, SessionRequest, Workspace, WorkspaceRequest,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    ci_heal_sandbox::run_agent_if_asked();
    let data = tempfile::tempdir()?;
    let sandbox = Sandbox::new(data.path().to_owned())?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let request = WorkspaceRequest {
            backend: Backend::Bubblewrap,
            name: "app".into(),
            checkout_path: None,
            cache_key: "example".into(),
        };
        let workspace = Workspace::create(&sandbox, request).await?;
        let mut session = Session::new(&sandbox, &workspace, SessionRequest::default());
        let (directory, timeout) = (workspace.work_directory(), Duration::from_secs(10));
        let command =
            Command { arguments: vec!["pwd".into()], directory, timeout, ..Command::default() };
        let mut output = Vec::new();
        assert_eq!(session.run(&command, &mut output).await?, Exit::Code(0));
        assert_eq!(output, b"/home/runner/work/app/app\n");
        Ok(())
    })
}
