//! A web server for one folder, on this machine's loopback. It also serves as a proxy for any host.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, io, thread};

#[derive(Default)]
pub struct State {
    /// The target of each request, with `from N` after it if it asks for a part.
    pub requests: Vec<String>,
    /// A file with this in its name stops half way, and the connection hangs.
    pub stalls: Option<&'static str>,
}

pub struct Server {
    pub url: String,
    pub state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start(folder: PathBuf) -> Self {
        let (listener, state) = (
            TcpListener::bind("127.0.0.1:0").unwrap(),
            Arc::<Mutex<State>>::default(),
        );
        let (url, shared) = (
            format!("http://{}", listener.local_addr().unwrap()),
            state.clone(),
        );
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (folder, state) = (folder.clone(), shared.clone());
                thread::spawn(move || answer(stream, &folder, &state));
            }
        });
        Self { url, state }
    }

    pub fn requests_for(&self, part: &str) -> Vec<String> {
        let requests = self.state.lock().unwrap().requests.clone();
        requests
            .into_iter()
            .filter(|it| it.contains(part))
            .collect()
    }
}

fn answer(mut stream: TcpStream, folder: &Path, state: &Mutex<State>) -> io::Result<()> {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let target = head
        .first()
        .and_then(|line| line.split(' ').nth(1))
        .unwrap_or("/");
    let path = target
        .strip_prefix("http://")
        .map_or(target, |it| &it[it.find('/').unwrap()..]);
    let start = head.iter().find_map(|it| {
        it.strip_prefix("Range: bytes=")?
            .strip_suffix('-')?
            .parse()
            .ok()
    });
    let request = start.map_or(target.into(), |start: usize| {
        format!("{target} from {start}")
    });
    state.lock().unwrap().requests.push(request);

    let Ok(file) = fs::read(folder.join(&path[1..])) else {
        return write!(
            stream,
            "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
        );
    };
    let (len, body) = (file.len(), &file[start.unwrap_or(0)..]);
    match start {
        None => write!(stream, "HTTP/1.1 200 OK\r\n")?,
        Some(start) => write!(
            stream,
            "HTTP/1.1 206 Partial Content\r\nContent-Range: bytes {start}-{}/{len}\r\n",
            len - 1
        )?,
    }
    write!(
        stream,
        "Last-Modified: Thu, 01 Jan 2026 00:00:00 GMT\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    )?;
    if !state
        .lock()
        .unwrap()
        .stalls
        .is_some_and(|part| path.contains(part))
    {
        return stream.write_all(body);
    }
    stream.write_all(&body[..len / 2])?;
    io::copy(&mut stream, &mut io::sink()).map(drop)
}
