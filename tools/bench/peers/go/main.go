// The peer in Go: "go-peer WORK MILLISECONDS", "go-peer --port N" to echo, or "go-peer --version".
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"time"
)

var works = map[string]func(time.Duration){
	"spawn":     spawnAndJoin,
	"burst":     spawnBurst,
	"yield":     yieldInTurn,
	"ping-pong": pingPong,
	"timer-1k":  func(length time.Duration) { armAndCancel(length, 1000) },
	"timer-1m":  func(length time.Duration) { armAndCancel(length, 1_000_000) },
	"sleep":     shortSleeps,
	"sleepers":  func(time.Duration) { sleepers() },
}

func main() {
	log.SetFlags(0)
	words := os.Args[1:]
	switch {
	case len(words) == 1 && words[0] == "--version":
		fmt.Println(runtime.Version())
	case len(words) == 2 && words[0] == "--port":
		log.Fatal(serveEcho(words[1]))
	case len(words) == 2 && works[words[0]] != nil:
		milliseconds, err := strconv.Atoi(words[1])
		if err != nil {
			log.Fatal(err)
		}
		works[words[0]](time.Duration(milliseconds) * time.Millisecond)
	default:
		log.Fatal("expected WORK MILLISECONDS, --port N or --version")
	}
}
