package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"sort"
	"sync"
	"time"
)

// As in timing.hpp.
func timeBatches(length time.Duration, operations int, batch func()) {
	repeatFor := func(span time.Duration) float64 {
		start := time.Now()
		for done := operations; ; done += operations {
			batch()
			if taken := time.Since(start); taken >= span {
				return float64(taken.Nanoseconds()) / float64(done)
			}
		}
	}
	repeatFor(length / 5)
	fmt.Println("ns", repeatFor(length))
}

func spawnAndJoin(length time.Duration) {
	var group sync.WaitGroup
	timeBatches(length, 1000, func() {
		for each := 0; each < 1000; each++ {
			group.Add(1)
			go group.Done()
			group.Wait()
		}
	})
}

func startAllThenJoin(count int, body func()) {
	var group sync.WaitGroup
	group.Add(count)
	run := func() {
		body()
		group.Done()
	}
	for each := 0; each < count; each++ {
		go run()
	}
	group.Wait()
}

func spawnBurst(length time.Duration) {
	timeBatches(length, 10_000, func() { startAllThenJoin(10_000, func() {}) })
}

func yieldInTurn(length time.Duration) {
	timeBatches(length, 100*1000, func() {
		startAllThenJoin(100, func() {
			for each := 0; each < 1000; each++ {
				runtime.Gosched()
			}
		})
	})
}

func pingPong(length time.Duration) {
	there, back := make(chan int, 1), make(chan int, 1)
	go func() {
		for ball := range there {
			back <- ball
		}
	}()
	timeBatches(length, 10_000, func() {
		for ball := 0; ball < 10_000; ball++ {
			there <- ball
			<-back
		}
	})
}

// The nth of count delays, which are spread over the second minute from now.
func delay(n, count int) time.Duration {
	return time.Minute + time.Minute/time.Duration(count)*time.Duration(n)
}

func armAndCancel(length time.Duration, pending int) {
	for each := 0; each < pending; each++ {
		time.AfterFunc(delay(each, pending), func() {})
	}
	timer := time.AfterFunc(time.Minute, func() {})
	runtime.GC() // or collecting after the set-up would count
	timeBatches(length, 1000, func() {
		for each := 0; each < 1000; each++ {
			timer.Reset(delay(each, 1000))
			timer.Stop()
		}
	})
}

func shortSleeps(length time.Duration) {
	const asked = 100 * time.Microsecond
	var taken []float64
	early := 0
	for end := time.Now().Add(length); len(taken) == 0 || time.Now().Before(end); {
		start := time.Now()
		time.Sleep(asked)
		slept := time.Since(start)
		if slept < asked {
			early++
		}
		taken = append(taken, slept.Seconds()*1e6)
	}
	sort.Float64s(taken)
	fmt.Println("median_us", taken[(len(taken)-1)/2])
	fmt.Println("early", early)
}

func residentBytes() int {
	var size, resident int
	text, err := os.ReadFile("/proc/self/statm")
	if err == nil {
		_, err = fmt.Sscan(string(text), &size, &resident)
	}
	if err != nil {
		log.Fatal(err)
	}
	return resident * os.Getpagesize()
}

func sleepers() {
	const count = 1_000_000
	before := residentBytes()
	var started sync.WaitGroup
	started.Add(count)
	for each := 0; each < count; each++ {
		go func() {
			started.Done()
			time.Sleep(time.Hour)
		}()
	}
	started.Wait()
	fmt.Println("bytes", float64(residentBytes()-before)/count)
}
